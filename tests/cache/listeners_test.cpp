// Caches on a node whose listeners block, are slow, throw, come and go.

#include <atomic>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "tests/cache/table.hpp"

namespace wipecast::test {
namespace {

/// A listener that stays in its first call until it is let go.
struct StuckListener {
    StuckListener(Broadcaster& node, const std::vector<std::string>& entities)
        : subscription(node.watch(entities, [this](const Event&) { gate.pass(); }, [](const Reset&) {})) {}
    ~StuckListener() { gate.open(); }
    StuckListener(const StuckListener&) = delete;
    StuckListener& operator=(const StuckListener&) = delete;

    Gate gate;
    Subscription subscription;
};

TEST_CASE("while a listener is blocked, a cache of another entity is evicted, stays fresh and is no straggler") {
    Table table;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = 1500ms});
    Broadcaster& node = cluster.join({.name = "web", .inbox_bytes = 16 << 10});
    Cache<int> users(node, "user");
    std::vector<std::string> entities;
    while (entities.size() < 200) entities.push_back("route" + std::to_string(entities.size()));
    StuckListener listener(node, entities);
    for (int round = 0; round < 3; ++round) {
        for (const std::string& entity : entities) cluster.announce(entity, "enough to fill the inbox");
    }
    REQUIRE(listener.gate.awaits_arrival());

    for (int lease = 0; lease < 2; ++lease) {
        REQUIRE(summary(cluster.announce("route0", "k").wait(patience)) == "0 applied, web fenced");
        table.fill(users, "ada");
        const int version = table.change("ada");
        CHECK(summary(cluster.announce("user", "ada").wait(patience)) == "1 applied");
        CHECK(users.fresh());
        CHECK(table.get(users, "ada") == version);
    }
    CHECK(summary(cluster.writer().announce_reset("user").wait(patience)) == "1 applied");
    CHECK(users.peek("ada") == nullptr);

    // A built-in event must reach the listener too.
    CHECK(summary(cluster.announce(built_in::project_data, "p").wait(patience)) == "0 applied, web fenced");
    CHECK_FALSE(users.fresh());
    listener.gate.open();
    CHECK(eventually([&] { return users.fresh() && listener.subscription.fresh(); }));
}

TEST_CASE("events that a listener has still to hear are evicted once, however often it gives way or throws") {
    constexpr int keys = 100;
    constexpr int events = 2000;
    Table table;
    std::atomic<int> heard = 0;
    bool threw = false;
    Cluster cluster({.ack_timeout = short_ack_timeout});
    Broadcaster& node = cluster.join({.name = "web"});
    Cache<int> users(node, "user");
    StuckListener stuck(node, {"route"});
    const Subscription reader = node.on(
        "user",
        [&](const Event& event) {
            if (heard == events / 2 && !std::exchange(threw, true)) throw std::runtime_error("disk on fire");
            table.get(users, event.key);
            // A change of listeners ends the job, as the end of a time slice does.
            if (++heard % 10 == 0) node.on("user", [](const Event&) {}, [](const Reset&) {}).cancel();
        },
        [](const Reset&) {});
    table.fill(users, "last");
    cluster.announce("route", "k");
    REQUIRE(stuck.gate.awaits_arrival());
    for (int event = 0; event < events; ++event)
        cluster.writer().announce("user", Action::update, std::to_string(event % keys));
    cluster.announce("user", "last");
    REQUIRE(eventually([&] { return users.peek("last") == nullptr; }));

    const std::size_t before = table.loads();
    stuck.gate.open();
    REQUIRE(eventually([&] { return heard == events + 1; }));
    CHECK(table.loads() - before == keys + 1);
}

TEST_CASE("events stop waiting for a blocked listener once it is cancelled, and a new listener hears what follows") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "web"});
    const Cache<int> users(node, "user");
    StuckListener listener(node, {"user"});
    cluster.announce_each("user", 1, 3);
    REQUIRE(listener.gate.awaits_arrival());
    const std::jthread cancelling([&] { listener.subscription.cancel(); });
    cluster.catch_up();

    const Subscription later = heard.follow(node, "user");
    cluster.announce_each("user", 4, 5);
    listener.gate.open();
    cluster.catch_up();
    CHECK(heard.text() == numbered_updates("user", 4, 5));
}

}  // namespace
}  // namespace wipecast::test
