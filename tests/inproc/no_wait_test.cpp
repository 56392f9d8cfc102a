// The lease here is longer than the suite may run, so a registration that waited for it would fail the suite.

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a subscription that does not wait is not fresh until it has had a reset, and then hears every event") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout});
    const Relayed far = cluster.join_through_relay({.name = "far"});
    far.relay.lose_everything();
    Subscription subscription;
    std::string reset = "reset cube";
    SUBCASE("on") { subscription = far.node.on("cube", heard.event_writer(), heard.reset_writer(), no_wait); }
    SUBCASE("watch every entity") {
        subscription = far.node.watch({}, heard.event_writer(), heard.reset_writer(), no_wait);
        reset = "reset all";
    }
    CHECK_FALSE(subscription.fresh());
    cluster.announce("cube", "missed");

    far.relay.heal();
    REQUIRE(eventually([&] { return subscription.fresh(); }));
    CHECK(heard.text() == reset);
    cluster.announce("cube", "k");
    CHECK(heard.awaits("cube update k"));
}

TEST_CASE("a subscription that does not wait needs no reset if the node hears its entity already") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const Subscription first = heard.follow(node, "cube");
    const Subscription second = node.on("cube", heard.event_writer(), heard.reset_writer(), no_wait);
    CHECK(second.fresh());
    cluster.announce("cube", "k");
    cluster.catch_up();
    CHECK(heard.text() == "cube update k; cube update k");
}

}  // namespace
}  // namespace wipecast::test
