#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

/// A child that hangs is killed.
bool exits_cleanly(pid_t child) {
    int status = -1;
    if (eventually([&] { return waitpid(child, &status, WNOHANG) == child; })) return status == 0;
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return false;
}

TEST_CASE("a forked child never gets the old value and exits, and its parent stays subscribed") {
    Table table;
    Cluster cluster(brisk);
    std::optional<Broadcaster> node(std::in_place, cluster.options({.name = "parent"}));
    std::optional<Cache<int>> cache(std::in_place, *node, "cube");
    table.fill(*cache, "k");
    std::array<int, 2> news{};
    REQUIRE(pipe(news.data()) == 0);

    const pid_t child = fork();
    if (child == 0) {
        // Its copy of the table is of no use, so the pipe is its database.
        close(news[1]);
        int version = 0;
        bool right = read(news[0], &version, sizeof version) == sizeof version;
        right = right && *cache->get("k", [&](std::string_view) { return version; }) == 2;
        right = right && !cache->fresh() && cache->peek("k") == nullptr && !Cache<int>(*node, "user").fresh();
        right = right && cache->invalidate("k").wait(patience).state == Receipt::State::closed;
        cache.reset();
        node.reset();
        _exit(right ? 0 : 1);
    }
    const int version = table.change("k");
    CHECK(cache->invalidate("k").wait(patience).settled());
    CHECK(write(news[1], &version, sizeof version) == sizeof version);
    for (const int end : news) close(end);
    CHECK(exits_cleanly(child));

    table.fill(*cache, "k");
    table.change("k");
    CHECK(summary(cluster.announce("cube", "k").wait(patience)) == "1 applied");
    CHECK(table.get(*cache, "k") == 3);
}

TEST_CASE("a child forked inside a loader returns from it, while the parent's threads use the cache") {
    Cluster cluster;
    Cache<int> cache(cluster.join({.name = "parent"}), "cube");
    // It holds the cache's lock much of the time, and allocates nothing.
    const std::jthread busy([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) static_cast<void>(cache.stats());
    });
    for (int round = 0; round < 10; ++round) {
        const pid_t child = *cache.get(std::to_string(round), [](std::string_view) { return fork(); });
        if (child == 0) _exit(0);
        REQUIRE(exits_cleanly(child));
    }
}

}  // namespace
}  // namespace wipecast::test
