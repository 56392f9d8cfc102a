// Announcing faster than the broker accepts.

#include <algorithm>
#include <atomic>
#include <thread>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

const Tuning quick_to_resend{.ack_timeout = short_ack_timeout, .lease = short_lease};

TEST_CASE("a full outbox collapses into a reset of the entity, and every ticket follows it") {
    Options options{.name = "etl"};
    SUBCASE("full of events") { options.outbox_events = 50; }
    SUBCASE("full of bytes") { options.outbox_bytes = 20'000; }
    Transcript cubes;
    Transcript tables;
    Cluster cluster(quick_to_resend);
    Broadcaster& query = cluster.join({.name = "query"});
    const Subscription flooded = cubes.follow(query, "cube");
    const Subscription spared = tables.follow(query, "table");
    const Relayed etl = cluster.join_through_relay(options);

    etl.relay.lose_everything();
    std::vector<Ticket> tickets;
    tickets.reserve(2000);
    for (int key = 0; key < 2000; ++key) {
        tickets.push_back(etl.node.announce("cube", Action::update, std::to_string(key) + std::string(100, 'k')));
    }
    etl.relay.heal();
    CHECK(std::ranges::all_of(tickets, [](const Ticket& ticket) { return ticket.wait(patience).settled(); }));
    cluster.catch_up();
    CHECK(cubes.count("reset cube") >= 1);
    CHECK(cubes.lines().size() <= 250);
    CHECK(tables.text().empty());
}

TEST_CASE("an outbox that is full of different entities collapses into a reset of all") {
    Transcript heard;
    Cluster cluster(quick_to_resend);
    const Subscription every = cluster.join({.name = "audit"}).watch({}, heard.event_writer(), heard.reset_writer());
    const Relayed etl = cluster.join_through_relay({.name = "etl", .outbox_events = 10});
    etl.relay.lose_everything();
    for (int entity = 0; entity < 500; ++entity) etl.node.announce(std::to_string(entity), Action::update, "k");
    etl.relay.heal();
    CHECK(etl.node.close(patience) == 0);
    cluster.catch_up();
    CHECK(heard.count("reset all") >= 1);
    CHECK(heard.lines().size() <= 25);
}

TEST_CASE("with WhenFull::wait the caller waits for room, and every event arrives as itself") {
    Transcript heard;
    std::atomic<int> queued = 0;
    Cluster cluster(quick_to_resend);
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Relayed etl = cluster.join_through_relay({.name = "etl", .when_full = WhenFull::wait, .outbox_events = 10});
    etl.relay.lose_everything();
    const std::jthread sender([&] {
        for (; queued < 200; ++queued) etl.node.announce("cube", Action::update, std::to_string(queued + 1));
    });
    CHECK(eventually([&] { return queued >= 10 && etl.relay.lost() >= 2; }));
    CHECK(queued == 10);
    etl.relay.heal();
    CHECK(heard.awaits("cube update 200"));
    CHECK(heard.text() == numbered_updates("cube", 1, 200));
}

TEST_CASE("a wait for room ends") {
    Cluster cluster;
    cluster.stop_broker();
    Options options = cluster.options({.when_full = WhenFull::wait, .outbox_events = 1, .drain_timeout = 0ms});
    SUBCASE("at full_timeout, with an error that names the broker") {
        options.full_timeout = 20ms;
        Broadcaster node(options);
        node.announce("cube", Action::update, "1");
        CHECK_THROWS_WITH_AS(node.announce("cube", Action::update, "2"), doctest::Contains("inproc://broker"),
                             Unavailable);
        CHECK(node.close() == 1);
    }
    SUBCASE("when the node closes") {
        Broadcaster node(options);
        node.announce("cube", Action::update, "1");
        const std::jthread closer([&] { node.close(50ms); });
        CHECK(summary(node.announce("cube", Action::update, "2").wait(patience)) == "closed");
    }
}

TEST_CASE("a listener never waits for room") {
    Transcript heard;
    Cluster cluster;
    const Relayed etl = cluster.join_through_relay(
        {.name = "etl", .when_full = WhenFull::wait, .outbox_events = 10, .drain_timeout = 0ms});
    const auto flood = [&](const Event&) {
        for (int key = 0; key < 100; ++key) etl.node.announce("table", Action::update, std::to_string(key));
        heard.add("done");
    };
    const Subscription subscription = etl.node.on("cube", flood, heard.reset_writer());
    etl.relay.lose([](Frame& frame) { return frame.node_says<detail::Announce>() != nullptr; });
    cluster.announce("cube", "k");
    CHECK(heard.awaits("done"));
}

TEST_CASE("the destructor sends what is queued") {
    Transcript heard;
    Cluster cluster({.ack_timeout = 1s});
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    {
        Broadcaster etl(cluster.options({.name = "etl", .drain_timeout = patience}));
        for (int key = 1; key <= bulk(10'000); ++key) etl.announce("cube", Action::update, std::to_string(key));
    }
    cluster.catch_up();
    CHECK(heard.text() == numbered_updates("cube", 1, bulk(10'000)));
}

TEST_CASE("close reports what the broker never accepted, and those tickets say closed") {
    Cluster cluster;
    const Relayed etl = cluster.join_through_relay({.name = "etl"});
    const Ticket sent = etl.node.announce("cube", Action::update, "sent");
    REQUIRE(sent.wait_accepted(patience).accepted());
    etl.relay.lose_everything();
    Ticket unsent;
    for (int key = 0; key < 100; ++key) unsent = etl.node.announce("cube", Action::update, std::to_string(key));
    CHECK(etl.node.close(20ms) == 100);
    CHECK(summary(unsent.receipt()) == "closed");
    CHECK_FALSE(unsent.receipt().accepted());
    CHECK(summary(sent.receipt()) == "closed");
    CHECK(sent.receipt().accepted());
}

}  // namespace
}  // namespace wipecast::test
