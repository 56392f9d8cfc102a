// Finding writes that nobody announced, and what caches tell the broker.

#include <chrono>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

/// Reads until a hit has been compared.
void verify_once(Cache<int>& cache, Table& table, const char* key) {
    REQUIRE(eventually([&] {
        const std::uint64_t before = cache.stats().verified;
        table.get(cache, key);
        return cache.stats().verified > before;
    }));
}

TEST_CASE("a key that is read as 007 and announced as 7 is evicted and reported, without another read") {
    Table table;
    Transcript warnings;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader", .on_diagnostic = [&](const Diagnostic& diagnostic) {
                                          if (diagnostic.code == Code::unannounced_write)
                                              warnings.add(diagnostic.message);
                                      }});
    Cache<int> users(node, "user");
    Cache<int> pages(node, "page", {.depends_on = {"user"}});
    REQUIRE(eventually([&] {
        pages.get("home", [&](std::string_view) { return table.get(users, "007"); });
        return pages.peek("home") != nullptr;
    }));
    table.fill(users, "announced");
    table.fill(users, "same");
    for (const char* key : {"007", "announced"}) table.change(key);
    tell(cluster, "user", "7");

    users.verify(1);
    const auto began = std::chrono::steady_clock::now();
    for (const char* key : {"announced", "same", "007"}) verify_once(users, table, key);
    tell(cluster, "user", "announced");
    table.fill(users, "announced");

    REQUIRE(eventually([&] { return !cluster.broker().failures().empty(); }));
    CHECK(std::chrono::steady_clock::now() - began >= 2 * brisk.lease);
    CHECK(users.stats().entries == 2);
    CHECK(pages.stats().entries == 0);
    CHECK(users.stats().unannounced == 1);
    node.close();
    CHECK(contains(warnings.text(), "key \"007\" of \"user\""));
    const std::vector<Failure> failures = cluster.broker().failures();
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].node + ' ' + failures[0].entity + ' ' + failures[0].key == "reader user 007");
    CHECK(contains(failures[0].reason, "unannounced write"));
}

TEST_CASE("every way to read verifies, and returns what it loaded") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    for (const char* key : {"k", "gone"}) table.fill(cache, key);
    table.change("k");
    std::string compared;
    cache.verify(1, [&](int cached, int loaded) {
        compared += std::to_string(cached) + std::to_string(loaded) + ' ';
        return cached == loaded;
    });
    CHECK(table.get(cache, "k") == 2);
    Lookup<int> lookup = loading(cache.lookup("k"));
    lookup.complete(3);
    CHECK(*lookup.value() == 3);
    const auto values = cache.get_many({"k", "gone", "new"}, [](Batch<int>& batch) {
        for (const char* key : {"k", "new"}) batch.put(key, 4);
    });
    CHECK((*values[0] == 4 && values[1] == nullptr && *values[2] == 4));
    CHECK(compared == "12 13 14 ");
    CHECK(cache.stats().verified == 4);
    CHECK(summary(cache.stats()) == "4 hits, 3 misses, 0 bypasses, 0 evictions, 3 entries");
    cache.verify(0);
    CHECK(table.get(cache, "k") == 1);
}

TEST_CASE("a load that fails, may not be stored or is overtaken is not compared") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    table.fill(cache, "k");
    cache.verify(1, [](int, int) -> bool { throw std::logic_error("cannot compare"); });
    CHECK(table.get(cache, "k") == 1);
    cache.verify(1);
    CHECK_THROWS_AS(cache.get("k", [](std::string_view) -> int { throw std::range_error("down"); }), std::range_error);
    cache.get("k", [](std::string_view, Load& load) {
        load.dont_store();
        return 5;
    });
    Lookup<int> overtaken = loading(cache.lookup("k"));
    tell(cluster, "cube", "k");
    overtaken.complete(2);
    CHECK(cache.stats().verified == 0);
}

TEST_CASE("verify takes its share of single hits and of batches") {
    Table table;
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    for (const double share : {-0.1, 5.0, std::nan("")}) CHECK_THROWS_AS(cache.verify(share), InvalidInput);
    std::vector<std::string> keys;
    for (int key = 0; key < 100; ++key) table.fill(cache, keys.emplace_back(std::to_string(key)));
    cache.verify(0.1);
    SUBCASE("single") {
        for (int round = 0; round < 10'000; ++round) table.get(cache, "0");
    }
    SUBCASE("batches") {
        for (int round = 0; round < 100; ++round) {
            cache.get_many(keys, [](Batch<int>& batch) {
                for (const std::string& key : batch.keys()) batch.put(key, 1);
            });
        }
    }
    // Eight standard deviations either way.
    CHECK(cache.stats().verified > 760);
    CHECK(cache.stats().verified < 1240);
}

TEST_CASE("the counters of a node's caches reach the broker, summed by entity, and go with the caches") {
    Table table;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader"});
    Cache<int> cubes(node, "cube");
    {
        Cache<int> names(node, "user");
        Cache<int> roles(node, "user");
        for (Cache<int>* cache : {&names, &roles}) table.fill(*cache, "ada");
        names.verify(1);
        verify_once(names, table, "ada");
        const CacheStats one = names.stats();
        const CacheStats other = roles.stats();
        const std::vector<CacheStatus> expected{{.entity = "cube"},
                                                {.entity = "user",
                                                 .hits = one.hits + other.hits,
                                                 .misses = one.misses + other.misses,
                                                 .bypasses = one.bypasses + other.bypasses,
                                                 .evictions = one.evictions + other.evictions,
                                                 .entries = 2,
                                                 .bytes = 2 * one.bytes,
                                                 .verified = 1}};
        CHECK(eventually([&] { return cluster.status_of("reader").caches == expected; }));
    }
    CHECK(eventually([&] { return cluster.status_of("reader").caches.size() == 1; }));
}

}  // namespace
}  // namespace wipecast::test
