#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace wipecast::detail {

/// CLOCK_BOOTTIME: steady, and it counts suspend, so a lease cannot outlive a sleeping machine.
/// The state machines use its types but never call `now`.
struct BootClock {
    using duration = std::chrono::nanoseconds;
    static std::chrono::time_point<BootClock> now() noexcept;
};

using Duration = BootClock::duration;
using Instant = std::chrono::time_point<BootClock>;
using Millis = std::chrono::milliseconds;

inline constexpr Instant never = Instant::max();
inline constexpr Instant long_ago{};

/// `first`, doubled for each earlier try, up to 32 times as long.
constexpr Duration backoff(Duration first, std::uint64_t earlier_tries) {
    return first * (1 << std::min<std::uint64_t>(earlier_tries, 5));
}

/// Cuts a caller's timeout, such as `milliseconds::max()`, to one that can be added to any clock.
constexpr Duration bounded(Millis timeout) {
    return std::clamp<Millis>(timeout, Millis::zero(), std::chrono::hours(24 * 365 * 10));
}

}  // namespace wipecast::detail
