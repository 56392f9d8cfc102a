#include <doctest/doctest.h>

#include "tests/simulation/run.hpp"

using namespace wipecast;

TEST_CASE("a seed replays exactly, whether or not it is traced, and whatever ran before it") {
    for (const std::uint64_t seed : {1, 2}) {
        const sim::Outcome first = sim::run_seed(seed, true);
        const sim::Outcome other = sim::run_seed(seed + 100, true);
        const sim::Outcome again = sim::run_seed(seed, true);
        const sim::Outcome untraced = sim::run_seed(seed, false);
        CHECK(first.trace.size() > 100);
        CHECK(first.trace == again.trace);
        CHECK(first.trace != other.trace);
        CHECK(untraced.steps == first.steps);
        CHECK(untraced.coverage == first.coverage);
    }
}
