// What a cache serves while its node is out of touch, and afterwards.

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a reader that was cut off is fenced, never returns the old value, and keeps its other entries") {
    Table table;
    Cluster cluster(brisk);
    const Relayed reader = cluster.join_through_relay({.name = "reader"});
    Cache<int> cache(reader.node, "cube");
    table.fill(cache, "a");
    table.fill(cache, "b");

    reader.relay.lose_everything();
    table.change("a");
    REQUIRE(summary(cluster.announce("cube", "a").wait(patience)) == "0 applied, reader fenced");
    CHECK_FALSE(cache.fresh());
    CHECK(table.get(cache, "a") == 2);
    CHECK(cache.peek("a") == nullptr);
    CHECK(cache.peek("b") == nullptr);

    reader.relay.heal();
    REQUIRE(eventually([&] {
        REQUIRE(table.get(cache, "a") == 2);
        return cache.peek("a") != nullptr;
    }));
    CHECK(eventually([&] { return cache.peek("b") != nullptr; }));
    CHECK(cache.stats().evictions == 1);
}

TEST_CASE("with no broker every get loads, and hits begin by themselves once there is one") {
    Table table;
    Cluster cluster;
    cluster.stop_broker();
    Broadcaster node(cluster.options());
    Cache<int> cache(node, "cube");
    CHECK(table.get(cache, "k") == 1);
    table.change("k");
    CHECK(table.get(cache, "k") == 2);
    CHECK(summary(cache.stats()) == "0 hits, 0 misses, 2 bypasses, 0 evictions, 0 entries");

    cluster.start_broker();
    CHECK(eventually([&] { return table.get(cache, "k") == 2 && cache.stats().hits > 0; }));
}

TEST_CASE("a silent events port leaves no hole, although heartbeats flow") {
    Table table;
    Transcript heard;
    Cluster cluster(brisk);
    const Relayed reader = cluster.join_through_relay({.name = "reader"});
    Cache<int> cache(reader.node, "cube");
    const Subscription subscription = heard.follow(reader.node, "cube");
    for (int key = 1; key <= 100; ++key) table.fill(cache, std::to_string(key));

    reader.relay.lose([](Frame& frame) { return frame.path == Path::broadcast; });
    const auto began = std::chrono::steady_clock::now();
    for (int first = 1; first <= 100; first += 10) {
        Ticket last;
        for (int key = first; key < first + 10; ++key) {
            table.change(std::to_string(key));
            last = cluster.announce("cube", std::to_string(key));
        }
        REQUIRE(last.wait(patience).settled());
        // The events are spread over three leases, and the reader reads all the while.
        REQUIRE(eventually([&] {
            for (int key = first; key < first + 10; ++key) REQUIRE(table.get(cache, std::to_string(key)) == 2);
            return std::chrono::steady_clock::now() - began > 3 * brisk.lease * (first + 9) / 100;
        }));
    }
    CHECK(heard.awaits("cube update 100"));
    CHECK(heard.text() == numbered_updates("cube", 1, 100));
    CHECK(reader.relay.lost() >= 10);  // Each ten events take a frame or more.
}

TEST_CASE("a cache is fresh only if what it depends on is, and grants alone do not make that so") {
    Table table;
    Cluster cluster(brisk);
    const Relayed reader = cluster.join_through_relay({.name = "reader"});
    Cache<int> pages(reader.node, "page", {.depends_on = {"user"}});
    Cache<int> cubes(reader.node, "cube");
    table.fill(pages, "home");

    reader.relay.lose([](Frame& frame) { return frame.carries("user", 1); });
    REQUIRE(summary(cluster.announce("user", "ada").wait(patience)) == "0 applied, reader fenced");
    table.fill(cubes, "sales");
    CHECK_FALSE(pages.fresh());
    CHECK(pages.peek("home") == nullptr);

    reader.relay.heal();
    CHECK(eventually([&] { return pages.peek("home") != nullptr; }));
}

TEST_CASE("with the broker gone, 64 threads that read one key run one load at a time, and none gets an old value") {
    Table table;
    Cluster cluster(brisk);
    Cache<int> cache(cluster.join({.name = "reader"}), "cube");
    table.fill(cache, "k");

    std::atomic<int> running = 0;
    std::atomic<int> overlaps = 0;
    const auto slow_loader = [&](std::string_view key) {
        if (++running > 1) ++overlaps;
        const int version = table.read(key);
        std::this_thread::sleep_for(10ms);
        --running;
        return version;
    };
    std::atomic<int> written = 1;
    std::atomic<int> old_values = 0;
    std::vector<std::jthread> readers(64);
    for (std::jthread& reader : readers) {
        reader = std::jthread([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                const int expected = written;
                if (*cache.get("k", slow_loader) < expected) ++old_values;
                std::this_thread::sleep_for(2ms);
            }
        });
    }

    cluster.stop_broker();
    REQUIRE(eventually([&] { return !cache.fresh(); }));
    REQUIRE(eventually([&] {
        written = table.change("k");
        return table.loads() > 20;
    }));
    for (std::jthread& reader : readers) reader.request_stop();
    readers.clear();
    CHECK(overlaps == 0);
    CHECK(old_values == 0);
    CHECK(cache.stats().bypasses > table.loads());
}

TEST_CASE("a new history empties the cache, which then serves again") {
    Table table;
    Transcript heard;
    Cluster cluster(brisk);
    Broadcaster& node = cluster.join({.name = "reader"});
    Subscription every = node.watch({}, heard.event_writer(), heard.reset_writer());
    Cache<int> cache(node, "cube");
    table.fill(cache, "k");

    cluster.stop_broker();
    table.change("k");
    cluster.start_broker();
    REQUIRE(eventually([&] { return cache.stats().evictions == 1; }));
    CHECK(table.get(cache, "k") == 2);
    table.fill(cache, "k");

    // The cache's subscription stands on its own.
    every.cancel();
    table.change("k");
    REQUIRE(cluster.announce("cube", "k").wait(patience).settled());
    CHECK(table.get(cache, "k") == 3);
    table.fill(cache, "k");
}

TEST_CASE("a cache on an observer, on a closed node, or without its node always loads") {
    Table table;
    const Cluster cluster;
    std::optional<Broadcaster> node;
    std::optional<Cache<int>> cache;
    SUBCASE("an observer") { cache.emplace(node.emplace(cluster.options({.observer = true})), "cube"); }
    SUBCASE("made after the close") {
        node.emplace(cluster.options()).close();
        cache.emplace(*node, "cube");
    }
    SUBCASE("closed") {
        table.fill(cache.emplace(node.emplace(cluster.options()), "cube"), "k");
        node->close();
    }
    SUBCASE("destroyed") {
        table.fill(cache.emplace(node.emplace(cluster.options()), "cube", CacheOptions{.max_stale = no_hurry}), "k");
        node.reset();
        CHECK(summary(cache->invalidate("other").receipt()) == "closed");
    }
    CHECK_FALSE(cache->fresh());
    CHECK(cache->peek("k") == nullptr);
    for (int round = 0; round < 2; ++round) {
        const int version = table.change("k");
        CHECK(table.get(*cache, "k") == version);
    }
    CHECK(cache->stats().bypasses == 2);
}

}  // namespace
}  // namespace wipecast::test
