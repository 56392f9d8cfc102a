#include "lib/os/quick_clock.hpp"

#include <thread>

#include <doctest/doctest.h>

namespace wipecast::detail {
namespace {

TEST_CASE("the quick clock is never behind the exact one, nor more than its margin ahead") {
    int wrong = 0;
    for (const Instant end = BootClock::now() + Millis(20); BootClock::now() < end;) {
        const Instant before = BootClock::now();
        const Instant bound = QuickClock::upper_bound();
        if (bound < before || bound > BootClock::now() + QuickClock::margin) ++wrong;
        if (before.time_since_epoch().count() % 1000 == 0) std::this_thread::yield();
    }
    CHECK(wrong == 0);
}

}  // namespace
}  // namespace wipecast::detail
