#include "lib/os/clock.hpp"

#include <ctime>

namespace wipecast::detail {

Instant BootClock::now() noexcept {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return Instant{std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec)};
}

}  // namespace wipecast::detail
