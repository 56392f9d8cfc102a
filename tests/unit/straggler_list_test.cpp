#include "broker/core/straggler_list.hpp"

#include <algorithm>

#include <doctest/doctest.h>

namespace wipecast::detail {
namespace {

TEST_CASE("a list of stragglers that is cut to fit a frame still names an absent node") {
    StragglerList list;
    constexpr std::size_t dead = 10'000;
    for (std::size_t node = 0; node < dead; ++node) list.add({.node = "dead", .fenced = true, .first = 1, .last = 1});
    list.add({.node = "edge", .fenced = true, .first = 1, .last = 1, .absent = true});
    const StragglerRanges ranges = list.covering(1, 1);
    CHECK(ranges->size() < dead);
    CHECK(std::ranges::count_if(*ranges, &StragglerRange::absent) == 1);
}

}  // namespace
}  // namespace wipecast::detail
