// What drops an entry, and how early.

#include <atomic>
#include <stdexcept>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a writer never reads its own old value, 10,000 times through two caches") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "writer"});
    Cache<int> first(node, "cube");
    Cache<int> second(node, "cube");
    for (int round = 0; round < bulk(10'000); ++round) {
        const int version = table.change("k");
        node.announce("cube", Action::update, "k");
        REQUIRE(table.get(first, "k") == version);
        REQUIRE(table.get(second, "k") == version);
    }
    CHECK(first.stats().evictions > 0);
}

TEST_CASE("a node's own announcements and notifications empty its caches with no help from the broker") {
    Table table;
    Cluster cluster;
    const Relayed writer = cluster.join_through_relay({.name = "writer"});
    Cache<int> cache(writer.node, "cube");
    writer.relay.lose([](Frame& frame) { return frame.broker_says<detail::Events>() != nullptr; });
    table.fill(cache, "k");

    SUBCASE("invalidate") { cache.invalidate("k"); }
    SUBCASE("announce") { writer.node.announce("cube", Action::drop, "k"); }
    SUBCASE("announce a reset") { writer.node.announce_reset("cube"); }
    SUBCASE("announce a built-in entity") { writer.node.announce(built_in::project_acl, Action::update, "p"); }
    SUBCASE("notify") { writer.node.notify("cube", Action::update, "k"); }
    SUBCASE("notify_non_static") { writer.node.notify_non_static("cube", Action::update, "k"); }
    SUBCASE("notify_clear_all") { writer.node.notify_clear_all(); }
    CHECK(cache.fresh());
    CHECK(cache.peek("k") == nullptr);
}

TEST_CASE("invalidate announces an update, and returns its ticket") {
    Transcript heard;
    Cluster cluster;
    const Subscription subscription = heard.follow(cluster.join({.name = "other"}), "page");
    Cache<int> cache(cluster.join({.name = "writer"}), "page", {.depends_on = {"author"}});
    CHECK(cache.invalidate("home").wait_accepted(patience).accepted());
    CHECK(heard.awaits("page update home"));
}

TEST_CASE("a reset, or an event or reset of a built-in entity, empties a cache, which goes on hearing") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    const auto check_empties = [&](const std::function<Ticket()>& announce) {
        table.fill(cache, "a");
        table.fill(cache, "b");
        REQUIRE(announce().wait_accepted(patience).accepted());
        cluster.catch_up();
        CHECK(cache.stats().entries == 0);
    };
    for (const std::string_view entity : built_in::entities) {
        CAPTURE(entity);
        check_empties([&] { return cluster.announce(entity, "p"); });
        check_empties([&] { return cluster.writer().announce_reset(entity); });
    }
    check_empties([&] { return cluster.writer().announce_reset("cube"); });
    CHECK(cache.stats().evictions == 18);
}

TEST_CASE("a reset that the broker orders empties the cache of the events that it covers") {
    Table table;
    Gate gate;
    Cluster cluster({.retry_limit = 1});
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cache(node, "cube");
    const Subscription failing = node.on(
        "cube",
        [&](const Event&) {
            gate.pass();
            throw std::runtime_error("disk on fire");
        },
        [](const Reset&) {});
    table.fill(cache, "k");

    cluster.announce("cube", "other");
    REQUIRE(gate.awaits_arrival());
    table.change("k");
    cluster.announce("cube", "k");
    gate.open();
    cluster.catch_up();
    CHECK(cluster.counters().resets > 0);
    CHECK(table.get(cache, "k") == 2);
}

TEST_CASE("a listener that was registered before the cache was made already reads the new value") {
    Table table;
    Transcript seen;
    std::atomic<Cache<int>*> made = nullptr;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    const auto reread = [&](const auto&) { seen.add(std::to_string(table.get(*made, "k"))); };
    Subscription listener = node.on("cube", reread, reread);
    Cache<int> cache(node, "cube");
    made = &cache;
    table.fill(cache, "k");

    table.change("k");
    tell(cluster, "cube", "k");
    table.change("k");
    tell(cluster, built_in::all, "");
    table.change("k");
    node.notify("cube", Action::update, "k");
    table.change("k");
    cluster.writer().announce_reset("cube");
    CHECK(seen.awaits("5"));
    listener.cancel();
    CHECK(seen.text() == "2; 3; 4; 5");
}

}  // namespace
}  // namespace wipecast::test
