// What a cache keeps when it cannot keep everything, and when it lets values go.

#include <malloc.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

void store_sized(Cache<int>& cache, const std::string& key, std::size_t bytes) {
    cache.get(key, [&](std::string_view, Load& load) {
        load.bytes(bytes);
        return 1;
    });
}

TEST_CASE("max_bytes counts the value, the key and the entry, and a larger value is returned and not stored") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_bytes = 8 << 20});
    store_sized(cache, "small", 1000);
    const std::uint64_t one = cache.stats().bytes;
    CHECK((one > 1080 && one < 1200));
    store_sized(cache, std::string(5000, 'k'), 1000);
    CHECK(cache.stats().bytes >= 2 * one + 5000);

    for (const std::size_t bytes : {std::size_t{8} << 20, SIZE_MAX}) store_sized(cache, "huge", bytes);
    CHECK(cache.stats().entries == 2);

    for (int key = 0; key < 10'000; ++key) store_sized(cache, std::to_string(key), 1000);
    CHECK(cache.stats().bytes > (8 << 20) - 8000);
    store_sized(cache, "nearly all", (8 << 20) - 1000);
    CHECK(cache.peek("nearly all") != nullptr);
    CHECK(cache.stats().entries == 1);
    cache.invalidate("nearly all");
    CHECK(cache.stats().bytes == 0);
}

TEST_CASE("threads that store values of all sizes never take a cache past its limits") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_entries = 4000, .max_bytes = 8 << 20});
    std::atomic<int> excesses = 0;
    std::vector<std::jthread> threads;
    for (unsigned seed = 1; seed <= 3; ++seed) {
        threads.emplace_back([&, seed] {
            std::minstd_rand random(seed);
            for (int round = 0; round < bulk(10'000); ++round) {
                store_sized(cache, std::to_string(random() % 20'000), random() % (round % 500 == 0 ? 6 << 20 : 2000));
                if (round % 10 != 0) continue;
                const CacheStats stats = cache.stats();
                if (stats.entries > 4000 || stats.bytes > 8 << 20) ++excesses;
            }
        });
    }
    threads.clear();
    CHECK(excesses == 0);
    // No room has leaked.
    store_sized(cache, "nearly all", (8 << 20) - 1000);
    CHECK(cache.peek("nearly all") != nullptr);
}

TEST_CASE("a cache with max_bytes warns once of a loader that gives no size") {
    Table table;
    Transcript warnings;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader", .on_diagnostic = [&](const Diagnostic& diagnostic) {
                                          if (contains(diagnostic.message, "Load::bytes")) warnings.add("warned");
                                      }});
    Cache<int> cache(node, "cube", {.max_bytes = 1 << 20});
    for (const char* key : {"a", "b"}) table.get(cache, key);
    node.close();
    CHECK(warnings.text() == "warned");
}

TEST_CASE("a max_bytes that holds no entry is refused, and a value that is too large is named once") {
    Transcript warnings;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader", .on_diagnostic = [&](const Diagnostic& diagnostic) {
                                          if (diagnostic.code == Code::usage) warnings.add(diagnostic.message);
                                      }});
    CHECK_THROWS_WITH_AS(Cache<int>(node, "cube", {.max_bytes = 200}), doctest::Contains("200 bytes"), InvalidInput);
    Cache<int> cache(node, "cube", {.max_bytes = 2048});
    for (const char* key : {"a", "b"}) store_sized(cache, key, 5000);
    node.close();
    CHECK(warnings.text() == "the cache of \"cube\" does not store \"a\", which takes 5140 bytes: max_bytes is 2048");
}

TEST_CASE("a cache gives back the memory of its tables when most entries have gone") {
    const auto heap = [] { return static_cast<std::int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd); };
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cache(node, "cube", {.depends_on = {"tag"}, .max_bytes = 8 << 20});
    tell(cluster, "tag", "blue");
    const std::int64_t empty = heap();
    for (int key = 0; key < 40'000; ++key) {
        cache.get(std::to_string(key), [&](std::string_view, Load& load) {
            load.depends_on("tag", key % 100 == 0 ? "red" : "blue");
            load.bytes(sizeof key);
            return key;
        });
    }
    const std::int64_t full = heap();
    SUBCASE("by a tag") { tell(cluster, "tag", "blue"); }
    SUBCASE("for larger values") { store_sized(cache, "large", 8'300'000); }
    SUBCASE("by this node's own events") {
        for (int key = 1000; key < 40'000; ++key) node.notify("cube", Action::update, std::to_string(key));
    }
    // A sanitizer's allocator gives no figures.
    CHECK(eventually([&] { return heap() - empty <= (full - empty) / 4 || full == empty; }));
    CHECK(cache.stats().entries >= 400);
}

TEST_CASE("keys that are read often outlast a scan") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.max_entries = 1000});
    for (int key = 0; key < 1400; ++key) table.get(cache, "hot " + std::to_string(key % 700));
    for (int key = 0; key < 3000; ++key) table.get(cache, std::to_string(key));
    int held = 0;
    for (int key = 0; key < 700; ++key) held += cache.peek("hot " + std::to_string(key)) ? 1 : 0;
    CHECK(held >= 665);
}

TEST_CASE("a value whose destructor blocks holds up no receipt and no other cache") {
    Table table;
    Gate gate;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> slow(node, "cube", {.depends_on = {"tag"}});
    Cache<int> other(node, "user");
    int value = 0;
    REQUIRE(eventually([&] { return slow.fresh(); }));
    slow.get("k", [&](std::string_view, Load& load) {
        load.depends_on("tag", "blue");
        return std::shared_ptr<int>(&value, [&](int*) { gate.pass(); });
    });
    SUBCASE("an event") { cluster.announce("cube", "k"); }
    SUBCASE("a tag") { cluster.announce("tag", "blue"); }
    SUBCASE("a reset") { cluster.writer().announce_reset("cube"); }
    REQUIRE(gate.awaits_arrival());
    table.fill(slow, "k");
    table.fill(other, "k");
    table.change("k");
    tell(cluster, "user", "k");
    CHECK(table.get(other, "k") == 2);
    gate.open();
}

TEST_CASE("a tag too large to drop at once is not served, and its values are freed") {
    auto value = std::make_shared<int>(1);
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube", {.depends_on = {"tag"}, .max_bytes = 500'000});
    const auto store = [&](int key, const char* tag) {
        cache.get(std::to_string(key), [&](std::string_view, Load& load) {
            load.depends_on("tag", tag);
            load.bytes(1);
            return value;
        });
    };
    for (int key = 0; key < 2500; ++key) store(key, key == 0 ? "red" : "blue");
    REQUIRE(cache.stats().entries == 2500);
    tell(cluster, "tag", "blue");
    CHECK(cache.stats().entries == 1);
    CHECK(cache.peek("0") != nullptr);
    CHECK(cache.peek("1") == nullptr);
    store(2, "blue");
    CHECK(eventually([&] { return value.use_count() == 3; }));
    CHECK(cache.peek("2") != nullptr);
}

TEST_CASE("a cache that goes has destroyed its values, also those that an event had just dropped") {
    auto value = std::make_shared<int>(1);
    Cluster cluster;
    {
        Cache<int> cache(cluster.join({.name = "reader"}), "cube");
        for (const char* key : {"a", "b"}) cache.get(key, [&](std::string_view) { return value; });
        tell(cluster, "cube", "a");
    }
    CHECK(value.use_count() == 1);
}

}  // namespace
}  // namespace wipecast::test
