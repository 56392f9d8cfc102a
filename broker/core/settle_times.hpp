#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// How long events took from acceptance until they settled.
struct SettleTimes {
    static constexpr std::array upper_seconds{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                              0.25,   0.5,   1.0,    2.5,   5.0,  10.0,  30.0};

    std::array<std::uint64_t, upper_seconds.size() + 1> events{};  ///< The last is for all that took longer.
    double total_seconds = 0;

    void add(Duration took, std::uint64_t count) {
        const double seconds = std::chrono::duration<double>(took).count();
        events.at(std::ranges::lower_bound(upper_seconds, seconds) - upper_seconds.begin()) += count;
        total_seconds += seconds * static_cast<double>(count);
    }
};

}  // namespace wipecast::detail
