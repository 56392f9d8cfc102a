// A broker settles nothing during its first lease, so these tests use a short one.

#include <memory>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a new broker delivers at once, but settles nothing and says why") {
    Transcript heard;
    Cluster cluster;
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Ticket ticket = cluster.announce("cube", "k");
    cluster.catch_up();
    const Receipt receipt = ticket.wait(20ms);
    CHECK(heard.text() == "cube update k");
    CHECK(summary(receipt) == "accepted");
    CHECK(contains(receipt.reason, "start"));
}

TEST_CASE("a receipt counts the nodes that applied the event, names those that did not, and leaves out the rest") {
    Transcript applied;
    Transcript observed;
    Transcript unheard;
    Cluster cluster({.lease = short_lease, .retry_limit = 1});
    REQUIRE(summary(cluster.announce("cube", "to nobody").wait(patience)) == "0 applied");

    const Subscription first = applied.follow(cluster.join({.name = "query"}), "cube");
    const Subscription second = applied.follow(cluster.join({.name = "query"}), "cube");
    const Subscription other = unheard.follow(cluster.join({.name = "other"}), "table");
    const Subscription observing = observed.follow(cluster.join({.name = "observer", .observer = true}), "cube");
    cluster.join({.name = "broken"})
        .register_listener(std::make_shared<Recorder>(throw_at("cube update 1", always)), {"cube"});
    const Relayed far = cluster.join_through_relay({.name = "far"});
    const Subscription remote = unheard.follow(far.node, "cube");

    const Receipt with_reset = cluster.announce("cube", "1").wait(patience);
    CHECK(applied.count("cube update 1") == 2);
    REQUIRE(summary(with_reset) == "3 applied, broken reset");
    CHECK(contains(with_reset.stragglers[0].reason, "disk on fire"));

    far.relay.lose_everything();
    CHECK(summary(cluster.announce("cube", "2").wait(patience)) == "3 applied, far fenced");
    CHECK_FALSE(remote.fresh());

    CHECK(observed.awaits("cube update 2"));
    CHECK_FALSE(observing.fresh());
    CHECK(cluster.status_of("observer").observer);
}

TEST_CASE("a node that closes or unsubscribes is no straggler") {
    Transcript heard;
    Cluster cluster({.lease = short_lease});
    Broadcaster& closing = cluster.join({.name = "closing"});
    const Subscription kept = heard.follow(closing, "cube");
    Subscription cancelled = heard.follow(cluster.join({.name = "leaving"}), "cube");
    CHECK(closing.close() == 0);
    cancelled.cancel();
    CHECK_FALSE(kept.fresh());
    CHECK(summary(cluster.announce("cube", "k").wait(patience)) == "0 applied");
    CHECK(cluster.broker().status().lost.empty());
    CHECK(heard.text().empty());
}

TEST_CASE("a node that closes while it waits for a welcome still takes its leave") {
    Transcript heard;
    Cluster cluster;
    const Relayed audit = cluster.join_through_relay({.name = "audit"});
    Subscription every = audit.node.watch({}, heard.event_writer(), heard.reset_writer());
    audit.relay.lose([](Frame& frame) { return frame.broker_says<detail::Welcome>() != nullptr; });
    every.cancel();
    REQUIRE(eventually([&] { return audit.relay.lost() > 0; }));
    audit.node.close();
    CHECK(eventually([&] { return cluster.broker().status().nodes.empty(); }));
}

TEST_CASE("a node that watches every entity says that it is fresh without waiting for a heartbeat") {
    Transcript told;
    Cluster cluster;
    Broadcaster& node =
        cluster.join({.on_freshness = [&](const Freshness& now) { told.add(now.fresh ? "fresh" : now.reason); }});
    const Subscription every = node.watch({}, told.event_writer(), told.reset_writer());
    CHECK(told.awaits("fresh"));
}

TEST_CASE("a ticket settles, without detail, although its receipt is lost") {
    Cluster cluster({.lease = 450ms});
    const Relayed etl = cluster.join_through_relay({.name = "etl"});
    etl.relay.lose([](Frame& frame) { return frame.broker_says<detail::Settled>() != nullptr; });
    const Receipt receipt = etl.node.announce("cube", Action::update, "k").wait(patience);
    CHECK(receipt.settled());
    CHECK_FALSE(receipt.detailed);
}

}  // namespace
}  // namespace wipecast::test
