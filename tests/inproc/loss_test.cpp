// Frames that the network loses.

#include <algorithm>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

Relay::Match copies_of(detail::Sequence sequence) {
    return [sequence](Frame& frame) { return frame.carries("cube", sequence); };
}

bool is_ack(Frame& frame) { return frame.node_says<detail::Ack>() != nullptr; }

TEST_CASE("a lost event is sent again to its node alone, and all are applied once and in order") {
    // With no ack timeout to help, only the node's nack can mend a gap; only the timeout can find the last event.
    Tuning tuning;
    detail::Sequence lost = 0;
    SUBCASE("the first") { lost = 1; }
    SUBCASE("a middle one") { lost = 3; }
    SUBCASE("the very last") {
        lost = 5;
        tuning.ack_timeout = 500ms;
    }
    Transcript unlucky_heard;
    Transcript lucky_heard;
    Cluster cluster(tuning);
    const Relayed unlucky = cluster.join_through_relay({.name = "unlucky"});
    const Relayed lucky = cluster.join_through_relay({.name = "lucky"});
    const Subscription first = unlucky_heard.follow(unlucky.node, "cube");
    const Subscription second = lucky_heard.follow(lucky.node, "cube");

    unlucky.relay.lose_once(copies_of(lost));
    for (int key = 1; key <= 5; ++key) {
        cluster.announce("cube", std::to_string(key));
        REQUIRE(lucky_heard.awaits(numbered_updates("cube", key, key)));  // So that each has a frame of its own.
    }
    cluster.catch_up();
    CHECK(unlucky.relay.lost() == 1);
    CHECK(unlucky_heard.text() == numbered_updates("cube", 1, 5));
    CHECK(lucky_heard.text() == numbered_updates("cube", 1, 5));
    CHECK(lucky.relay.count(copies_of(lost)) == 1);
    CHECK(cluster.status_of("unlucky").retransmissions >= 1);
    CHECK(cluster.status_of("lucky").retransmissions == 0);
    CHECK(cluster.broker().failures().empty());
}

TEST_CASE("an event whose acks are lost is sent again, but applied once") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    query.relay.lose([resent = false](Frame& frame) mutable {
        resent = resent || (frame.path == Path::to_node && frame.carries("cube", 1));
        return !resent && is_ack(frame);
    });
    cluster.announce("cube", "sales");
    cluster.catch_up();
    CHECK(query.relay.lost() >= 1);
    CHECK(query.relay.count(copies_of(1)) >= 2);
    CHECK(heard.text() == "cube update sales");
    CHECK(cluster.broker().failures().empty());
}

TEST_CASE("an ack that says applied is made up for, although no event follows it") {
    Transcript heard;
    Cluster cluster({.lease = short_lease});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    query.relay.lose_once([](Frame& frame) {
        const auto* ack = frame.node_says<detail::Ack>();
        return ack != nullptr && std::ranges::any_of(ack->entities, [](const auto& of) { return of.applied == 1; });
    });
    cluster.announce("cube", "sales");
    cluster.catch_up();
    CHECK(query.relay.lost() == 1);
    CHECK(heard.text() == "cube update sales");
}

TEST_CASE("an announcement is sent again until it is answered, and is numbered once") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Relayed etl = cluster.join_through_relay({.name = "etl"});
    SUBCASE("when it is lost") {
        etl.relay.lose_once([](Frame& frame) { return frame.node_says<detail::Announce>() != nullptr; });
    }
    SUBCASE("when the answer is lost") {
        etl.relay.lose_once([](Frame& frame) { return frame.broker_says<detail::Accepted>() != nullptr; });
    }
    const Ticket first = etl.node.announce("cube", Action::update, "1");
    REQUIRE(eventually([&] { return etl.relay.lost() == 1; }));
    const Ticket second = etl.node.announce("cube", Action::update, "2");
    REQUIRE(first.wait_accepted(patience).accepted());
    REQUIRE(second.wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(heard.text() == numbered_updates("cube", 1, 2));
    CHECK(cluster.counters().events == 2);
}

TEST_CASE("a node that no attempt reaches earns one failure record, and the broker stops pushing") {
    Transcript heard;
    Cluster cluster({.ack_timeout = 50ms});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    query.relay.lose(copies_of(1));
    cluster.announce("cube", "sales");
    REQUIRE(eventually([&] { return !cluster.broker().failures().empty(); }));

    const std::vector<Failure> failures = query.node.failures(patience);
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].node == "query");
    CHECK(failures[0].entity == "cube");
    CHECK(failures[0].key == "sales");
    CHECK(failures[0].attempts == 3);
    CHECK(query.relay.count(copies_of(1)) == 3);
    CHECK(heard.text().empty());
}

TEST_CASE("a node that was out of reach gets what it missed, without a reset") {
    Transcript heard;
    Cluster cluster({.ack_timeout = 50ms, .lease = 450ms});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    query.relay.lose_everything();
    cluster.announce_each("cube", 1, 5);
    SUBCASE("for all of its attempts") {
        REQUIRE(eventually([&] { return !cluster.broker().failures().empty(); }));
    }
    SUBCASE("for so long that its session ended") {
        REQUIRE(eventually([&] { return cluster.broker().status().lost.size() == 1; }));
        CHECK(cluster.broker().status().nodes.empty());
        CHECK_FALSE(subscription.fresh());
    }
    query.relay.heal();
    REQUIRE(heard.awaits("cube update 5"));
    CHECK(query.node.wait_fresh(patience));
    CHECK(heard.text() == numbered_updates("cube", 1, 5));
    CHECK(cluster.broker().status().lost.empty());
}

TEST_CASE("a watcher of every entity gets what it missed, also of entities that it has never heard of") {
    Transcript heard;
    Cluster cluster({.ack_timeout = 50ms, .lease = 450ms});
    cluster.announce("quiet", "past");
    const Relayed audit = cluster.join_through_relay({.name = "audit"});
    const Subscription every = audit.node.watch({}, heard.event_writer(), heard.reset_writer());
    cluster.announce("known", "1");
    cluster.catch_up();

    audit.relay.lose_everything();
    cluster.announce("known", "2");
    cluster.announce("quiet", "1");
    cluster.announce("born before", "1");
    REQUIRE(eventually([&] { return cluster.broker().status().lost.size() == 1; }));
    cluster.announce("born after", "1");
    audit.relay.heal();
    REQUIRE(audit.node.wait_fresh(patience));
    cluster.catch_up();
    std::vector<std::string> lines = heard.lines();
    std::ranges::sort(lines);
    CHECK(lines == std::vector<std::string>{"born after update 1", "born before update 1", "known update 1",
                                            "known update 2", "quiet update 1"});
}

TEST_CASE("a node that missed more than the log retains is reset before any later event") {
    Transcript cubes;
    Transcript tables;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease, .retain = 64 << 10});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription flooded = cubes.follow(query.node, "cube");
    const Subscription quiet = tables.follow(query.node, "table");
    cluster.announce("table", "before");
    cluster.catch_up();

    query.relay.lose([](Frame& frame) { return frame.path != Path::to_broker; });
    for (int round = 0; round < 40; ++round) cluster.announce("cube", std::string(8000, 'k'));
    CHECK(cluster.broker().status().broker.log_bytes <= 64 << 10);
    query.relay.heal();
    REQUIRE(cubes.awaits("reset cube"));
    cluster.announce("cube", "later");
    REQUIRE(cubes.awaits("cube update later"));
    CHECK(cubes.lines().front() == "reset cube");
    CHECK(tables.text() == "table update before");
    CHECK(query.node.wait_fresh(patience));
}

TEST_CASE("a registration that could not be confirmed is not fresh, and gets a reset once it is") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = 450ms});
    const Relayed query = cluster.join_through_relay({.name = "query"});
    query.relay.lose_everything();
    const Subscription subscription = heard.follow(query.node, "cube");
    CHECK_FALSE(subscription.fresh());
    cluster.announce("cube", "missed");
    query.relay.heal();
    REQUIRE(eventually([&] { return subscription.fresh(); }));
    CHECK(heard.text() == "reset cube");
    cluster.announce("cube", "later");
    cluster.catch_up();
    CHECK(heard.text() == "reset cube; cube update later");
}

}  // namespace
}  // namespace wipecast::test
