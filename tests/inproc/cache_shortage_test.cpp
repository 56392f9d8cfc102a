// Each allocation of each way to read a cache fails in turn.

#include <climits>
#include <functional>
#include <optional>
#include <string>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/inproc/shortage.hpp"

namespace wipecast::test {
namespace {

const std::string long_key(40, 'k');

/// Two layered caches with every option that takes memory, and a database of one row.
struct Shop {
    explicit Shop(Broadcaster& its_node)
        : node(&its_node),
          users(its_node, "user", {.max_entries = 2, .ttl = no_hurry, .max_loads = 1}),
          pages(its_node, "page", {.depends_on = {"user"}, .max_loads = 1, .max_bytes = 100'000}) {}

    int user(std::string_view key) {
        return *users.get(key, [&](std::string_view) { return version; });
    }
    int page(std::string_view key) {
        return *pages.get(key, [&](std::string_view, Load& load) {
            load.bytes(40'000);
            return user(long_key);
        });
    }
    void change() {
        ++version;
        node->notify("user", Action::update, long_key);
    }

    /// Nothing is left that would hold up a read, and nothing is held that an event would miss.
    void check_works() {
        for (int round = 0; round < 2; ++round) {
            change();
            for (const char* key : {"a", "b", "c"}) {
                Lookup<int> lookup = pages.lookup(key);
                REQUIRE(lookup.step() == Step::load);
                Lookup<int> inner = users.lookup(long_key, lookup.load());
                if (inner.step() == Step::load) inner.complete(version);
                REQUIRE(*inner.value() == version);
                lookup.load().bytes(40'000);
                lookup.complete(version);
                REQUIRE(pages.peek(key) != nullptr);
            }
            REQUIRE(pages.stats().entries == 2);
        }
    }

    Broadcaster* node;
    int version = 1;
    Cache<int> users;
    Cache<int> pages;
};

/// Returns how many allocations `use` makes.
long fail_each_allocation(const std::function<void(Shop&)>& use) {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    const Shop keeps_the_subscriptions(node);
    long allowed = 0;
    for (bool struck = true; struck; ++allowed) {
        for (const bool for_good : {false, true}) {
            CAPTURE(allowed);
            CAPTURE(for_good);
            Shop shop(node);
            const Shortage shortage(nullptr, allowed, for_good ? LONG_MAX : 1);
            Shortage::attempt([&] { use(shop); });
            struck = Shortage::struck();
            shop.check_works();
        }
    }
    return allowed;
}

TEST_CASE("a cache works after any allocation of a nested get has failed") {
    CHECK(fail_each_allocation([](Shop& shop) {
              for (const char* key : {"a", "b", "c", "a"}) shop.page(key);
              for (const char* key : {"x", "y", "z"}) shop.user(key);
          }) > 20);
}

TEST_CASE("a cache works after any allocation of verifying has failed") {
    CHECK(fail_each_allocation([](Shop& shop) {
              shop.user(long_key);
              shop.users.verify(1);
              ++shop.version;
              shop.user(long_key);
          }) > 5);
}

TEST_CASE("a cache works after any allocation of get_many has failed") {
    CHECK(fail_each_allocation([](Shop& shop) {
              shop.pages.get_many({"a", "b", "a", "c"}, [&](Batch<int>& batch) {
                  batch.load().bytes(40'000);
                  for (const std::string& key : batch.keys()) batch.put(key, shop.user(long_key));
              });
          }) > 20);
}

TEST_CASE("a cache works after any allocation of lookups that wait for each other has failed") {
    CHECK(fail_each_allocation([](Shop& shop) {
              Lookup<int> page = shop.pages.lookup("a");
              std::optional<Lookup<int>> first = shop.users.lookup(long_key);
              Lookup<int> nested = shop.users.lookup(long_key, page.load());
              BatchLookup<int> queued = shop.users.lookup_many({long_key, "other"}, page.load());
              nested.on_ready([] {});
              queued.on_ready([] {});
              first.reset();
              if (queued.step() == Step::load) queued.complete();
              if (nested.step() == Step::load) nested.complete(shop.version);
              if (nested.step() == Step::done && nested.value() && page.step() == Step::load)
                  page.complete(nested.value());
          }) > 20);
}

TEST_CASE("an eviction without memory still keeps a load that it overlapped from being stored") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "writer"});
    Cache<int> cache(node, "user");
    for (long allowed = 0; allowed < 4; ++allowed) {
        Lookup<int> lookup = cache.lookup("k");
        REQUIRE(lookup.step() == Step::load);
        const Shortage shortage(nullptr, allowed, LONG_MAX);
        Shortage::attempt([&] { cache.invalidate("k"); });
        lookup.complete(1);
        CHECK(cache.peek("k") == nullptr);
    }
}

TEST_CASE("a cache that could not be made leaves no subscription behind") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    bool struck = true;
    for (long allowed = 0; struck; ++allowed) {
        CAPTURE(allowed);
        const Shortage shortage(nullptr, allowed, 1);
        Shortage::attempt([&] { const Cache<int> cache(node, "page", {.depends_on = {"user"}}); });
        struck = Shortage::struck();
        REQUIRE_FALSE(node.fresh("page"));
        REQUIRE_FALSE(node.fresh("user"));
    }
    Shop shop(node);
    REQUIRE(node.wait_fresh(patience));
    shop.check_works();
}

}  // namespace
}  // namespace wipecast::test
