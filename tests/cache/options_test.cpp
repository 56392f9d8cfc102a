#include <algorithm>
#include <cmath>
#include <stdexcept>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

using Clock = std::chrono::steady_clock;

TEST_CASE("a bad entity or option is refused by name") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    const auto check_refused = [&](std::string_view entity, const CacheOptions& options, const char* name) {
        CHECK_THROWS_WITH_AS(Cache<int>(node, entity, options), doctest::Contains(name), InvalidInput);
    };
    check_refused("", {}, "entity");
    check_refused("cube", {.depends_on = {"a\nb"}}, "entity");
    check_refused("cube", {.ttl = -1ms}, "ttl");
    check_refused("cube", {.replica_lag = -1ms}, "replica_lag");
    check_refused("cube", {.max_stale = -1ms}, "max_stale");
    for (const double share : {-0.1, 1.1, std::nan("")}) check_refused("cube", {.ttl_jitter = share}, "ttl_jitter");
    CHECK_FALSE(node.fresh("cube"));
}

TEST_CASE("the longest times do not overflow") {
    constexpr auto longest = std::chrono::milliseconds::max();
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> lasting(node, "cube", {.ttl = longest, .ttl_jitter = 0, .max_stale = longest});
    Cache<int> lagging(node, "cube", {.replica_lag = longest});
    table.get(lasting, "k");
    table.get(lagging, "k");
    CHECK(lasting.peek("k") != nullptr);
    CHECK(lagging.peek("k") == nullptr);
}

TEST_CASE("max_entries bounds the cache, and spares an entry that is in use") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_entries = 10});
    for (int key = 0; key < 100; ++key) {
        table.get(cache, "hot");
        table.get(cache, std::to_string(key));
        REQUIRE(cache.stats().entries <= 10);
    }
    CHECK(summary(cache.stats()) == "99 hits, 101 misses, 0 bypasses, 91 evictions, 10 entries");
    CHECK(cache.peek("99") != nullptr);
    CHECK(cache.peek("0") == nullptr);
}

TEST_CASE("ttl ends an entry whose writer never announced, and not before its time") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.ttl = 200ms, .ttl_jitter = 0});
    const auto began = Clock::now();
    table.get(cache, "never read again");
    table.get(cache, "k");
    const auto loaded = Clock::now();
    table.change("k");
    REQUIRE(eventually([&] {
        const auto asked = Clock::now();
        if (table.get(cache, "k") == 2) return true;
        REQUIRE(asked - loaded <= 200ms);
        return false;
    }));
    CHECK(Clock::now() - began >= 200ms);
    CHECK(cache.stats().evictions == 2);
    CHECK(cache.stats().entries == 1);
}

TEST_CASE("ttl counts from the start of the load") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.ttl = 50ms});
    HeldLoad held(cache, table, "k");
    const auto loading = Clock::now();
    REQUIRE(eventually([&] { return Clock::now() - loading > 50ms; }));
    CHECK(held.release() == 1);
    CHECK(cache.peek("k") == nullptr);
}

TEST_CASE("jitter makes entries that were loaded together expire apart") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.ttl = 20s, .ttl_jitter = 1});
    const auto began = Clock::now();
    for (int key = 0; key < 500; ++key) table.get(cache, std::to_string(key));
    int held = 0;
    REQUIRE(eventually([&] {
        held = 0;
        for (int key = 0; key < 500; ++key) held += cache.peek(std::to_string(key)) ? 1 : 0;
        return held < 500;
    }));
    CHECK(Clock::now() - began < 20s);
    CHECK(held > 0);
}

TEST_CASE("with replica_lag, what a trailing replica returns is not kept") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.depends_on = {"tag"}, .replica_lag = 1s});
    auto written = Clock::time_point::max();
    const auto replica = [&](std::string_view key, Load& load) {
        if (key == "tagged") load.depends_on("tag", "blue");
        return Clock::now() - 500ms > written ? 2 : 1;
    };
    const auto both_are_kept = [&] {
        for (const char* key : {"k", "tagged"}) cache.get(key, replica);
        return cache.peek("k") && cache.peek("tagged");
    };
    const auto made = Clock::now();
    REQUIRE(eventually(both_are_kept));
    CHECK(Clock::now() - made > 500ms);

    written = Clock::now();
    tell(cluster, "cube", "k");
    tell(cluster, "tag", "blue");
    table.get(cache, "untouched");
    CHECK(cache.peek("untouched") != nullptr);
    REQUIRE(eventually(both_are_kept));
    CHECK(*cache.get("k", replica) == 2);
    CHECK(*cache.get("tagged", replica) == 2);
}

TEST_CASE("with replica_lag, nothing is kept for that long after a reset") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cache(node, "cube", {.replica_lag = 100ms});
    table.fill(cache, "k");
    const auto began = Clock::now();
    node.notify_clear_all();
    table.fill(cache, "other");
    CHECK(Clock::now() - began >= 100ms);
}

TEST_CASE("max_loads holds back a load until another ends, and never a hit") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 2});
    table.fill(cache, "held");
    HeldLoad first(cache, table, "a");
    HeldLoad second(cache, table, "b");
    std::future<int> third = start_caller(cache, [&] { return table.get(cache, "c"); });
    CHECK(table.get(cache, "held") == 1);
    CHECK(third.wait_for(50ms) == std::future_status::timeout);
    CHECK(table.loads() == 3);

    first.release();
    CHECK(third.get() == 1);
}

TEST_CASE("a loader may load another key although it holds the only room") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 1});
    CHECK(*cache.get("outer", [&](std::string_view) { return table.get(cache, "inner"); }) == 1);
    CHECK(cache.stats().entries == 2);
}

TEST_CASE("max_stale serves entries for a while after freshness lapses, but never one that was cleared") {
    Table table;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> patient(node, "cube", {.max_stale = no_hurry});
    Cache<int> hasty(node, "cube", {.max_stale = 100ms});
    table.fill(patient, "cleared");
    REQUIRE(cluster.writer().announce_reset("cube").wait_accepted(patience).accepted());
    cluster.catch_up();
    table.fill(patient, "kept");
    table.fill(hasty, "kept");

    cluster.stop_broker();
    REQUIRE(eventually([&] { return !patient.fresh(); }));
    CHECK(eventually([&] { return hasty.peek("kept") == nullptr; }));
    const auto failing = [](std::string_view) -> int { throw std::range_error("the database is down"); };
    CHECK_THROWS_AS(hasty.get("kept", failing), std::range_error);
    CHECK_THROWS_AS(patient.get("cleared", failing), std::range_error);
    CHECK(*patient.get("kept", failing) == 1);

    table.get(patient, "new");
    CHECK(patient.peek("new") == nullptr);
    node.notify("cube", Action::update, "kept");
    CHECK_THROWS_AS(patient.get("kept", failing), std::range_error);
}

}  // namespace
}  // namespace wipecast::test
