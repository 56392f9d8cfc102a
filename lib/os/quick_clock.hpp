#pragma once

#include <cstdint>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// Gives a time that is never earlier than BootClock's, and at most `margin` later, at a fraction of its cost.
/// It reads the processor's cycle counter, and asks BootClock again unless only microseconds have passed since this
/// thread last did. A stopped process, a suspend or a move to another machine takes far longer, so none goes unnoticed.
class QuickClock {
public:
    static constexpr Duration margin = Millis(1);

    [[nodiscard]] static Instant upper_bound() noexcept {
#ifdef __x86_64__
        const std::uint64_t cycles = __builtin_ia32_rdtsc();
        return cycles - last.cycles < last.valid_for ? last.bound : renew(cycles);
#else
        return BootClock::now();
#endif
    }

private:
    struct Reading {
        std::uint64_t cycles;
        std::uint64_t valid_for;
        Instant bound;
    };

    static Instant renew(std::uint64_t cycles) noexcept;

    static inline thread_local constinit Reading last{0, 0, long_ago};
};

}  // namespace wipecast::detail
