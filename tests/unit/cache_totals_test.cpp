#include "broker/runtime/cache_totals.hpp"

#include <chrono>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include <doctest/doctest.h>

namespace wipecast::detail {
namespace {

NodeStatus node_with_hits(std::uint64_t id, std::uint64_t hits) {
    return {.id = id, .caches = {{.entity = "price", .hits = hits, .entries = 10}}};
}

TEST_CASE("cache totals never fall, and count no hit twice") {
    CacheTotals totals(10);
    CacheTotals::Time now{};
    const auto hits_with = [&](const std::vector<NodeStatus>& nodes) { return totals.update(nodes, now).at(0).hits; };
    CHECK(hits_with({node_with_hits(1, 5), node_with_hits(2, 7)}) == 12);
    CHECK(hits_with({node_with_hits(1, 6)}) == 13);
    CHECK(totals.update({node_with_hits(1, 6)}, now).at(0).entries == 10);

    SUBCASE("a node restarts, under a new id") { CHECK(hits_with({node_with_hits(3, 2)}) == 15); }
    SUBCASE("one of a node's caches is destroyed") {
        CHECK(hits_with({node_with_hits(1, 4)}) == 13);
        CHECK(hits_with({node_with_hits(1, 5)}) == 14);
    }
    SUBCASE("one report lacks the entity") {
        CHECK(totals.update({{.id = 1, .caches = {{.entity = "user"}}}}, now).at(0).hits == 13);
        CHECK(hits_with({node_with_hits(1, 7)}) == 14);
    }
    SUBCASE("a node is back after a moment") {
        totals.note_return(2, now);
        CHECK(hits_with({{.id = 2}}) == 13);
        CHECK(hits_with({node_with_hits(2, 8)}) == 14);
    }
    SUBCASE("a node is back after it was forgotten, or comes from another broker") {
        now += std::chrono::hours(1);
        CHECK(hits_with({}) == 13);
        totals.note_return(2, now);
        CHECK(hits_with({{.id = 2}}) == 13);
        CHECK(hits_with({node_with_hits(2, 100)}) == 13);
        CHECK(hits_with({node_with_hits(2, 101)}) == 14);
    }
    SUBCASE("a node reports nonsense") { CHECK(hits_with({node_with_hits(3, UINT64_MAX)}) == UINT64_MAX); }
}

TEST_CASE("entities beyond the limit share one cache total") {
    NodeStatus node;
    for (std::size_t index = 0; index < 10 * CacheTotals::max_entities; ++index) {
        node.caches.push_back({.entity = "e" + std::to_string(1000 + index), .unannounced = 1});
    }
    CacheTotals totals(10);
    std::ignore = totals.update({node}, {});
    const std::vector<CacheStatus> sums = totals.update({node}, {});
    REQUIRE(sums.size() == CacheTotals::max_entities + 1);
    CHECK(sums.front().entity == "(other)");
    CHECK(sums.front().unannounced == 9 * CacheTotals::max_entities);
    CHECK(sums.back().unannounced == 1);
}

}  // namespace
}  // namespace wipecast::detail
