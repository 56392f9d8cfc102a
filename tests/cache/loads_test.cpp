// Who shares a load, and who must not.

#include <latch>
#include <thread>
#include <typeinfo>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("the callers of one key share one load, and other keys do not wait for it") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    HeldLoad held(cache, table, "k");
    std::vector<std::future<int>> callers(8);
    for (std::future<int>& caller : callers) caller = start_caller(cache, [&] { return table.get(cache, "k"); });
    table.fill(cache, "other");
    tell(cluster, "cube", "other");

    CHECK(held.release() == 1);
    for (std::future<int>& caller : callers) CHECK(caller.get() == 1);
    CHECK(table.loads() == 2);
    CHECK(summary(cache.stats()) == "0 hits, 10 misses, 0 bypasses, 1 evictions, 1 entries");
}

TEST_CASE("a loader's exception reaches those who share its load") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    HeldLoad held(cache, table, "k", {.after_hold = [](Load&) { throw std::bad_cast(); }});
    std::future<int> caller = start_caller(cache, [&] { return table.get(cache, "k"); });
    CHECK_THROWS_AS(held.release(), std::bad_cast);
    CHECK_THROWS_AS(caller.get(), std::bad_cast);
    CHECK(table.get(cache, "k") == 1);
    CHECK(table.loads() == 2);
}

TEST_CASE("a load that began before an invalidation is not stored, and no later caller takes its result") {
    Table table;
    Cluster cluster(brisk);
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.depends_on = {"tag"}});
    Broadcaster& writer = cluster.writer();
    const auto check_overlap = [&](const std::string& key, const std::function<Ticket()>& announce) {
        CAPTURE(key);
        REQUIRE(eventually([&] { return cache.fresh(); }));
        HeldLoad held(cache, table, key, {.before_hold = [](Load& load) { load.depends_on("tag", "blue"); }});
        table.change(key);
        REQUIRE(announce().wait(patience).settled());
        CHECK(table.get(cache, key) == 2);
        CHECK(held.release() == 1);
        CHECK(table.get(cache, key) == 2);
    };
    check_overlap("event", [&] { return writer.announce("cube", Action::update, "event"); });
    check_overlap("reset", [&] { return writer.announce_reset("cube"); });
    check_overlap("all", [&] { return writer.announce(built_in::all, Action::update, ""); });
    check_overlap("tag", [&] { return writer.announce("tag", Action::update, "blue"); });
    check_overlap("own", [&] { return cache.invalidate("own"); });
}

TEST_CASE("a caller does not take a load that names an invalidated pair only at its end") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "page", {.depends_on = {"user"}});
    HeldLoad held(cache, table, "k", {.after_hold = [](Load& load) { load.depends_on("user", "ada"); }});
    table.change("k");
    tell(cluster, "user", "ada");
    std::future<int> later = start_caller(cache, [&] { return table.get(cache, "k"); });
    CHECK(held.release() == 1);
    CHECK(later.get() == 2);
    CHECK(table.get(cache, "k") == 2);
}

TEST_CASE("a caller does not take the exception of a load that may have read a pair before its invalidation") {
    Table table;
    Cluster cluster;
    Cache<int> pages(cluster.join({.name = "reader"}), "page", {.depends_on = {"user"}});
    HeldLoad first(pages, table, "k", {.after_hold = [](Load&) { throw std::bad_cast(); }});
    table.change("k");
    tell(cluster, "user", "ada");
    std::future<int> second = start_caller(pages, [&] { return table.get(pages, "k"); });
    CHECK_THROWS_AS(first.release(), std::bad_cast);
    CHECK(second.get() == 2);
}

TEST_CASE("unfresh callers share only a load that begins after their calls, and store nothing") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader", .observer = true}), "cube");
    HeldLoad held(cache, table, "k");
    table.change("k");
    std::vector<std::future<int>> callers(8);
    // Slow, since a caller that wakes only after the next load has ended runs another.
    const auto slow_loader = [&](std::string_view key) {
        std::this_thread::sleep_for(50ms);
        return table.read(key);
    };
    for (std::future<int>& caller : callers) caller = start_caller(cache, [&] { return *cache.get("k", slow_loader); });
    CHECK(held.release() == 1);
    for (std::future<int>& caller : callers) CHECK(caller.get() == 2);
    CHECK(table.loads() < callers.size());
    CHECK(summary(cache.stats()) == "0 hits, 0 misses, 9 bypasses, 0 evictions, 0 entries");
}

TEST_CASE("a listener joins no load, and is not held back by max_loads") {
    Table table;
    Transcript seen;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cache(node, "cube", {.max_loads = 1});
    const Subscription listener = node.on(
        "probe", [&](const Event& event) { seen.add(std::to_string(table.get(cache, event.key))); },
        [](const Reset&) {});
    HeldLoad held(cache, table, "k");
    table.change("k");
    node.notify("probe", Action::update, "k");
    node.notify("probe", Action::update, "other");
    CHECK(seen.text() == "2; 1");
    CHECK(held.release() == 1);
}

TEST_CASE("a loader that asks for its own key gets an exception, also by way of another key") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cache(node, "cube");
    const auto own_key = [&](std::string_view) { return table.get(cache, "k"); };
    CHECK_THROWS_WITH_AS(cache.get("k", own_key), doctest::Contains("its own key"), UsageError);
    CHECK_THROWS_AS(cache.get("k", [&](std::string_view) { return cache.get("other", own_key); }), UsageError);

    Cache<int> twin(node, "cube");
    CHECK(*twin.get("k", own_key) == 1);
}

TEST_CASE("two loaders that wait for each other do not deadlock") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> left(node, "left", {.max_loads = 1});
    Cache<int> right(node, "right", {.max_loads = 1});
    std::string inner_key;
    SUBCASE("for the other's load") { inner_key = "k"; }
    SUBCASE("for the other's room") { inner_key = "other"; }

    std::latch both_loading(2);
    const auto load_through = [&](Cache<int>& outer, Cache<int>& inner) {
        return *outer.get("k", [&](std::string_view) {
            both_loading.arrive_and_wait();
            return table.get(inner, inner_key);
        });
    };
    std::future<int> other = in_background([&] { return load_through(left, right); });
    CHECK(load_through(right, left) == 1);
    CHECK(other.get() == 1);
}

TEST_CASE("a loader may invalidate its own key, which is then not stored") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    CHECK(*cache.get("k", [&](std::string_view key) {
        cache.invalidate(key);
        return 7;
    }) == 7);
    CHECK(summary(cache.stats()) == "0 hits, 1 misses, 0 bypasses, 0 evictions, 0 entries");
}

}  // namespace
}  // namespace wipecast::test
