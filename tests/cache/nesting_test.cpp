// What a load inherits from the caches that it reads.

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a loader depends on whatever it reads through another cache, in any way") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> users(node, "user");
    Cache<int> pages(node, "page", {.depends_on = {"user"}});
    std::function<void()> read = [&] { table.get(users, "ada"); };
    SUBCASE("a miss") {}
    SUBCASE("a hit") { table.fill(users, "ada"); }
    SUBCASE("a peek") {
        table.fill(users, "ada");
        read = [&] { std::ignore = users.peek("ada"); };
    }
    SUBCASE("a peek of nothing") {
        read = [&] { std::ignore = users.peek("ada"); };
    }
    SUBCASE("an absent key") {
        read = [&] { users.get_many({"bob", "ada"}, [](Batch<int>&) {}); };
    }
    SUBCASE("a lookup") {
        read = [&] { loading(users.lookup("ada")).complete(1); };
    }
    pages.get("home", [&](std::string_view) {
        read();
        return 1;
    });
    tell(cluster, "user", "eve");
    CHECK(pages.peek("home") != nullptr);
    tell(cluster, "user", "ada");
    CHECK(pages.peek("home") == nullptr);
}

TEST_CASE("what an inner entry named reaches the outermost, through batches and named parents") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> users(node, "user", {.depends_on = {"team"}});
    Cache<int> pages(node, "page", {.depends_on = {"user", "team"}});
    Cache<int> sites(node, "site", {.depends_on = {"page", "user", "team"}});
    const auto load_user = [](std::string_view, Load& load) {
        load.depends_on("team", "red");
        return 1;
    };
    pages.get_many({"a", "b", "c"}, [&](Batch<int>& batch) {
        users.get("ada", load_user);
        std::ignore = users.peek("bob", batch.load("c"));
        for (const std::string& key : batch.keys()) batch.put(key, 1);
    });
    Lookup<int> site = loading(sites.lookup("shop"));
    site.complete(pages.lookup("a", site.load()).value());

    tell(cluster, "user", "bob");
    CHECK(pages.stats().entries == 2);
    CHECK(sites.stats().entries == 1);
    tell(cluster, "team", "red");
    CHECK(pages.stats().entries == 0);
    CHECK(sites.stats().entries == 0);
}

TEST_CASE("an outer entry expires with the inner one, and is not stored if that may not be") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> brief(node, "user", {.ttl = 50ms});
    Cache<int> trailing(node, "user", {.replica_lag = no_hurry});
    Cache<int> pages(node, "page", {.depends_on = {"user"}});
    pages.get("replica", [&](std::string_view) { return table.get(trailing, "ada"); });
    pages.get("uncommitted", [&](std::string_view) {
        return brief.get("bob", [](std::string_view, Load& load) {
            load.dont_store();
            return 1;
        });
    });
    CHECK(pages.stats().entries == 0);

    REQUIRE(eventually([&] {
        pages.get("home", [&](std::string_view) { return table.get(brief, "ada"); });
        return pages.peek("home") != nullptr;
    }));
    CHECK(eventually([&] { return pages.peek("home") == nullptr; }));
}

TEST_CASE("an outer load that begins after the replica's lag, and shares an inner one from before, is not stored") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> users(node, "user", {.replica_lag = 500ms});
    Cache<int> pages(node, "page", {.depends_on = {"user"}, .replica_lag = 500ms});
    node.notify("user", Action::update, "ada");
    Lookup<int> inner = loading(users.lookup("ada"));
    REQUIRE(eventually([&] {
        pages.get("probe", [](std::string_view, Load& load) {
            load.depends_on("user", "ada");
            return 1;
        });
        return pages.peek("probe") != nullptr;
    }));

    Lookup<int> outer = loading(pages.lookup("home"));
    Lookup<int> shared = users.lookup("ada", outer.load());
    inner.complete(1);
    REQUIRE(shared.step() == Step::done);
    outer.complete(shared.value());
    CHECK(pages.peek("home") == nullptr);
}

TEST_CASE("a cache that does not hear what its loader reads stores as asked, and warns once") {
    Table table;
    Transcript warnings;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader", .on_diagnostic = [&](const Diagnostic& diagnostic) {
                                          if (diagnostic.code == Code::usage) warnings.add(diagnostic.message);
                                      }});
    Cache<int> users(node, "user", {.depends_on = {"team"}});
    Cache<int> far(cluster.join({.name = "other"}), "page");
    Cache<int> pages(node, "page", {.depends_on = {"user"}});
    for (const char* key : {"a", "b"}) {
        pages.get(key, [&](std::string_view) { return table.get(users, key) + table.get(far, key); });
    }
    CHECK(pages.stats().entries == 2);
    node.close();
    CHECK(warnings.text() ==
          "a loader of the cache of \"page\" reads the cache of \"user\", and what it stores may go stale: add "
          "\"team\" to "
          "its CacheOptions::depends_on; a loader of the cache of \"page\" reads the cache of \"page\", and what it "
          "stores may go stale: make both on one Broadcaster");
}

TEST_CASE("nested lookups wait for places, but not for what waits for them") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_loads = 2});
    Lookup<int> left = cache.lookup("left");
    Lookup<int> right = loading(cache.lookup("right"));
    CHECK_THROWS_AS(std::ignore = cache.lookup("left", left.load()), UsageError);
    SUBCASE("for a load") {
        Lookup<int> waits = cache.lookup("right", left.load());
        CHECK(waits.step() == Step::wait);
        CHECK(cache.lookup("left", right.load()).step() == Step::load);
    }
    SUBCASE("for a place") {
        Lookup<int> waits = cache.lookup("a", left.load());
        CHECK(waits.step() == Step::wait);
        CHECK(cache.lookup("b", right.load()).step() == Step::load);
        right.complete(1);
        CHECK(waits.step() == Step::load);
    }
}

TEST_CASE("a callback that runs inside another's loader is not nested in it") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    Lookup<int> inner = loading(cache.lookup("inner"));
    Lookup<int> waiter = cache.lookup("inner");
    int read = 0;
    waiter.on_ready([&] { read = table.get(cache, "outer") + table.get(cache, "unrelated"); });
    cache.get("outer", [&](std::string_view) {
        inner.complete(1);
        return 1;
    });
    CHECK(read == 2);
    tell(cluster, "cube", "unrelated");
    CHECK(cache.peek("outer") != nullptr);
}

}  // namespace
}  // namespace wipecast::test
