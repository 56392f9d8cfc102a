#include <atomic>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

using Pairs = std::vector<std::pair<std::string, std::string>>;

void store_naming(Cache<int>& cache, std::string_view key, const Pairs& pairs) {
    cache.get(key, [&](std::string_view, Load& load) {
        for (const auto& [entity, named] : pairs) load.depends_on(entity, named);
        return 1;
    });
}

/// Which of the keys "a" to "d" it holds.
std::string held_by(const Cache<int>& cache) {
    std::string held;
    for (const char* key : {"a", "b", "c", "d"}) held += cache.peek(key) ? key : "";
    return held;
}

TEST_CASE("an event evicts exactly the entries that named its pair, and a reset of its entity evicts all") {
    Cluster cluster;
    Cache<int> pages(cluster.join({.name = "reader"}), "page", {.depends_on = {"user", "tag", "user", "page"}});
    store_naming(pages, "a", {{"user", "ada"}, {"tag", "blue"}, {"tag", "blue"}});
    store_naming(pages, "b", {{"tag", "blue"}});
    store_naming(pages, "c", {{"page", "menu"}});
    store_naming(pages, "d", {{"user", "blue"}, {"project_acl", "p"}});
    CHECK(cluster.status_of("reader").entities == std::vector<std::string>{"page", "tag", "user"});

    tell(cluster, "user", "a");
    CHECK(held_by(pages) == "abcd");
    tell(cluster, "tag", "blue");
    CHECK(held_by(pages) == "cd");
    tell(cluster, "page", "menu");
    CHECK(held_by(pages) == "d");

    // What an earlier entry of the key named is forgotten.
    store_naming(pages, "a", {});
    tell(cluster, "user", "ada");
    CHECK(held_by(pages) == "ad");

    REQUIRE(cluster.writer().announce_reset("user").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(held_by(pages) == "");
}

TEST_CASE("naming an entity that the cache does not hear, or a bad key, is an error") {
    Cluster cluster;
    Cache<int> pages(cluster.join({.name = "reader"}), "page", {.depends_on = {"user"}});
    CHECK_THROWS_WITH_AS(store_naming(pages, "a", {{"tag", "blue"}}), doctest::Contains("depends_on"), UsageError);
    CHECK_THROWS_AS(store_naming(pages, "a", {{"user", "\xff"}}), InvalidInput);
    CHECK(held_by(pages) == "");
}

TEST_CASE("an upper cache never refills from a lower one that has still to be cleared") {
    Table table;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader"});
    // Made first, so that an eviction in order of making would reach it first.
    Cache<int> pages(node, "page", {.depends_on = {"user"}});
    Cache<int> users(node, "user");
    const auto page = [&] {
        return *pages.get("home", [&](std::string_view, Load& load) {
            const int user = table.get(users, "ada");
            load.depends_on("user", "ada");
            return user;
        });
    };
    std::atomic<int> settled = 1;
    std::atomic<int> old_values = 0;
    std::vector<std::jthread> readers(3);
    for (std::jthread& reader : readers) {
        reader = std::jthread([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                const int expected = settled;
                if (page() < expected) ++old_values;
                std::this_thread::yield();
            }
        });
    }

    for (int round = 0; round < bulk(300); ++round) {
        const int version = table.change("ada");
        REQUIRE(cluster.announce("user", "ada").wait(patience).settled());
        settled = version;
        REQUIRE(page() == version);
    }
    CHECK(old_values == 0);
    CHECK(pages.stats().hits > 0);
}

}  // namespace
}  // namespace wipecast::test
