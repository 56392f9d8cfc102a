#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a value is loaded once, dropped by an event of its key alone, and counted") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    CHECK(cache.fresh());
    CHECK(cache.peek("a") == nullptr);
    for (const char* key : {"a", "a", "b", "a"}) CHECK(table.get(cache, key) == 1);
    const std::shared_ptr<const int> kept = cache.peek("a");
    CHECK(table.loads() == 2);
    CHECK(summary(cache.stats()) == "2 hits, 2 misses, 0 bypasses, 0 evictions, 2 entries");

    tell(cluster, "cube_desc", "a");
    tell(cluster, "cube", "never cached");
    CHECK(cache.peek("a") == kept);

    for (const Action action : {Action::create, Action::update, Action::drop}) {
        const int version = table.change("a");
        cluster.announce("cube", "a", action);
        cluster.catch_up();
        CHECK(table.get(cache, "a") == version);
    }
    CHECK(*kept == 1);
    CHECK(summary(cache.stats()) == "2 hits, 5 misses, 0 bypasses, 3 evictions, 2 entries");
}

TEST_CASE("a loader may return a value, a pointer, \"not found\" or nothing") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});

    Cache<std::unique_ptr<int>> move_only(node, "cube");
    CHECK(**move_only.get("k", [](std::string_view) { return std::make_unique<int>(7); }) == 7);

    Cache<std::string> texts(node, "cube");
    const auto made = std::make_shared<std::string>("mine");
    CHECK(texts.get("made", [&](std::string_view) -> const auto& { return made; }) == made);
    CHECK(texts.peek("made") == made);
    CHECK(*texts.get("echo", [](std::string_view key) { return key; }) == "echo");
    CHECK(texts.get("null", [](std::string_view) { return nullptr; }) == nullptr);
    CHECK(texts.stats().entries == 2);

    Cache<std::optional<int>> maybe(node, "cube");
    CHECK_FALSE(maybe.get("k", [](std::string_view) { return std::nullopt; })->has_value());
    CHECK_FALSE(maybe.get("k", [](std::string_view) { return 1; })->has_value());
}

TEST_CASE("neither an exception nor a value marked dont_store is cached") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    CHECK_THROWS_AS(cache.get("k", [](std::string_view) -> int { throw std::range_error("down"); }), std::range_error);
    CHECK(*cache.get("k", [](std::string_view, Load& load) {
        load.dont_store();
        return 7;
    }) == 7);
    CHECK(cache.peek("k") == nullptr);
    CHECK(table.get(cache, "k") == 1);
    CHECK(summary(cache.stats()) == "0 hits, 3 misses, 0 bypasses, 0 evictions, 1 entries");
}

TEST_CASE("any key that can be announced can be cached, and no other") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    for (const std::string& key : {std::string(), std::string("a/größe"), std::string(limits::max_key_bytes, 'k')}) {
        table.fill(cache, key);
        tell(cluster, "cube", key);
        CHECK(cache.peek(key) == nullptr);
    }
    for (const std::string& key : {std::string(8193, 'k'), std::string("a\0b", 3), std::string("\xff")}) {
        CHECK_THROWS_AS(table.get(cache, key), InvalidInput);
        CHECK_THROWS_AS(cache.invalidate(key), InvalidInput);
        CHECK(cache.peek(key) == nullptr);
    }
    CHECK(table.loads() == 3);
}

TEST_CASE("a cache moves with its entries, and unsubscribes when it goes") {
    Table table;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> first(node, "cube");
    table.fill(first, "k");
    Cache<int> second(std::move(first));
    {
        Cache<int> third(node, "user");
        third = std::move(second);
        CHECK(third.peek("k") != nullptr);
        CHECK_FALSE(node.fresh("user"));
        tell(cluster, "cube", "k");
        CHECK(third.peek("k") == nullptr);
    }
    CHECK_FALSE(node.fresh("cube"));
    CHECK(eventually([&] { return cluster.status_of("reader").entities.empty(); }));
}

TEST_CASE("a value's destructor may use the cache") {
    int destroyed = 0;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_entries = 1});
    const auto loader = [&](std::string_view) {
        return std::shared_ptr<int>(&destroyed, [&](int* count) { *count += cache.stats().entries <= 1 ? 1 : 0; });
    };
    cache.get("pushed out", loader);
    cache.get("invalidated", loader);
    cache.invalidate("invalidated");
    CHECK(destroyed == 2);
}

}  // namespace
}  // namespace wipecast::test
