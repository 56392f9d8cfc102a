#include "lib/os/waker.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

#include <wipecast/error.hpp>

namespace wipecast::detail {

Waker::Waker() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw Unavailable("cannot open a descriptor: " + std::generic_category().message(errno));
}

void Waker::wake() const { eventfd_write(event_.number(), 1); }

std::array<bool, 3> Waker::sleep(const Descriptors& descriptors, Instant deadline) const {
    std::array<pollfd, 4> items{{{descriptors[0], POLLIN, 0},
                                 {descriptors[1], POLLIN, 0},
                                 {descriptors[2], POLLIN, 0},
                                 {event_.number(), POLLIN, 0}}};
    const Duration left = std::clamp<Duration>(deadline - BootClock::now(), Duration::zero(), std::chrono::hours(1));
    const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (left - seconds).count()};
    ppoll(items.data(), items.size(), &timeout, nullptr);
    if (items[3].revents != 0) {
        eventfd_t count = 0;
        eventfd_read(event_.number(), &count);
    }
    return {items[0].revents != 0, items[1].revents != 0, items[2].revents != 0};
}

}  // namespace wipecast::detail
