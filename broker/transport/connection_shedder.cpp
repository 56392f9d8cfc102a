#include "broker/transport/connection_shedder.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <system_error>

#include <wipecast/error.hpp>

#include "lib/os/thread.hpp"

namespace wipecast::detail {
namespace {

constexpr Duration pause_between_checks = Millis(250);
/// A shortage ends only when several descriptors are free, or every connection that closes would end the shortage, and
/// the next begin another.
constexpr std::size_t descriptors_to_recover = 8;

bool has_descriptors(std::size_t count) {
    std::vector<Descriptor> taken;
    while (taken.size() < count) {
        if (!taken.emplace_back(eventfd(0, EFD_CLOEXEC))) return false;
    }
    return true;
}

/// Gives this thread a table of descriptors of its own, which holds only `kept` and so has room.
bool keep_only(std::array<int, 3> kept) {
    std::ranges::sort(kept);
    unsigned from = 0;
    for (const int number : kept) {
        if (number < 0) continue;
        const auto place = static_cast<unsigned>(number);
        if (place > from && close_range(from, place - 1, CLOSE_RANGE_UNSHARE) != 0) return false;
        from = place + 1;
    }
    return close_range(from, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
}

void shed(const ConnectionShedder::Listeners& listeners, int stop_signal) {
    if (!keep_only({listeners[0], listeners[1], stop_signal})) return;
    std::array<pollfd, 3> items{{{stop_signal, POLLIN, 0}, {listeners[0], POLLIN, 0}, {listeners[1], POLLIN, 0}}};
    while (poll(items.data(), items.size(), -1) >= 0 && items[0].revents == 0) {
        for (const int listener : listeners) {
            // The calls bypass the C library, since a sanitizer would take these numbers for those of the shared table.
            const long connection = syscall(SYS_accept4, listener, nullptr, nullptr, 0);
            if (connection >= 0) syscall(SYS_close, connection);
            if (connection < 0 && errno == ENFILE) return;  // The whole machine is out of them.
        }
    }
}

}  // namespace

ConnectionShedder::ConnectionShedder() : stop_signal_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!stop_signal_) throw Unavailable("cannot open a descriptor: " + std::generic_category().message(errno));
}

void ConnectionShedder::check(const Listeners& listeners, Instant now, std::vector<Diagnostic>& diagnostics) {
    if (now < next_check_) return;
    next_check_ = std::ranges::max(listeners) < 0 ? never : now + pause_between_checks;
    if (next_check_ == never || has_descriptors(trouble_.empty() ? 1 : descriptors_to_recover)) {
        stop();
        if (!std::exchange(trouble_, {}).empty()) {
            diagnostics.push_back({Diagnostic::Level::info, "there are descriptors again, and new nodes can connect"});
        }
        return;
    }
    if (trouble_.empty()) {
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        trouble_ = "out of descriptors at a limit of " + std::to_string(limit.rlim_cur) +
                   ", so new connections are turned away; raise the limit (ulimit -Hn, or LimitNOFILE)";
        diagnostics.push_back({Diagnostic::Level::error, trouble_, Code::unavailable});
    }
    if (thread_.joinable()) return;
    // The listeners must be non-blocking, or whoever loses the race for a connection, we or libzmq, would block.
    for (const int listener : listeners) fcntl(listener, F_SETFL, O_NONBLOCK);
    try {
        thread_ =
            start_thread("wipecast-shed", [listeners, signal = stop_signal_.number()] { shed(listeners, signal); });
    } catch (const Unavailable&) {  // NOLINT(bugprone-empty-catch): the next check tries again.
    }
}

void ConnectionShedder::stop() {
    if (!thread_.joinable()) return;
    eventfd_write(stop_signal_.number(), 1);
    thread_.join();
    eventfd_t count = 0;
    eventfd_read(stop_signal_.number(), &count);
}

}  // namespace wipecast::detail
