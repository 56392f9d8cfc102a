#include <atomic>
#include <chrono>
#include <optional>
#include <string_view>

#include <doctest/doctest.h>

#include <wipecast/testing.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/support/wait.hpp"

namespace wipecast::test {

using namespace std::chrono_literals;
using testing::Cluster;

TEST_CASE("caches are fresh at once, and a receipt does not wait for the first lease") {
    Cluster cluster({.lease = 1h});
    Cache<int> cache(cluster.join(), "cube");
    CHECK(cache.fresh());
    int loads = 0;
    const auto load = [&](std::string_view) { return ++loads; };
    CHECK(*cache.get("k", load) == 1);
    CHECK(*cache.get("k", load) == 1);

    const Receipt receipt = cluster.join().announce("cube", Action::update, "k").wait(patience);
    CHECK(receipt.settled());
    CHECK(receipt.applied == 1);
    CHECK(*cache.get("k", load) == 2);
}

TEST_CASE("a node that is cut off hears nothing, is fenced, and catches up when it is reconnected") {
    std::atomic<int> heard = 0;
    Cluster cluster;
    Broadcaster& writer = cluster.join();
    Broadcaster& reader = cluster.join({.name = "reader"});
    const Subscription cubes = reader.on("cube", [&](const Event&) { ++heard; }, [](const Reset&) {});

    for (int round = 0; round < 2; ++round) {
        cluster.cut_off(reader);
        const Receipt receipt = writer.announce("cube", Action::update, "k").wait(patience);
        REQUIRE(receipt.stragglers.size() == 1);
        CHECK(receipt.stragglers[0].node == "reader");
        CHECK(receipt.stragglers[0].outcome == Straggler::Outcome::fenced);
        CHECK_FALSE(cubes.fresh());
        CHECK(heard == round);

        cluster.reconnect(reader);
        CHECK(cubes.fresh());
        CHECK(heard == round + 1);
    }
}

TEST_CASE("what a node announces while it is cut off waits, and is sent when it is reconnected") {
    Cluster cluster({.lease = 1h});
    Broadcaster node(cluster.options());
    SUBCASE("after it has joined") { REQUIRE(node.wait_fresh(patience)); }
    SUBCASE("perhaps before") {}
    cluster.cut_off(node);
    const Ticket ticket = node.announce("cube", Action::update, "k");
    CHECK(cluster.join().announce("cube", Action::update, "other").wait(patience).settled());
    CHECK(cluster.join().status().broker.counters.events == 1);
    CHECK_FALSE(ticket.receipt().accepted());

    cluster.reconnect(node);
    CHECK(ticket.wait(patience).settled());
}

TEST_CASE("clusters side by side share nothing") {
    Cluster one({.lease = 1h});
    Cluster other({.lease = 1h});
    Broadcaster& node = one.join({.broker = "inproc://elsewhere"});
    const Cache<int> cache(node, "cube");
    const Receipt receipt = other.join().announce("cube", Action::update, "k").wait(patience);
    CHECK(receipt.settled());
    CHECK(receipt.applied == 0);
    CHECK_THROWS_AS(other.cut_off(node), UsageError);
    CHECK_THROWS_AS(other.reconnect(node), UsageError);
    CHECK(Broadcaster::instance(one.options()) != Broadcaster::instance(other.options()));
}

TEST_CASE("a cluster ends without waiting for a node that is cut off, and a cache may outlive it") {
    std::optional<Cluster> cluster(std::in_place);
    Broadcaster& node = cluster->join({.drain_timeout = 1h});
    Cache<int> cache(node, "cube");
    cluster->cut_off(node);
    const Ticket ticket = cache.invalidate("k");
    cluster.reset();
    CHECK(ticket.receipt().state == Receipt::State::closed);
    CHECK_FALSE(cache.fresh());
}

TEST_CASE("a cluster refuses a bad lease, and takes a closed node quietly") {
    CHECK_THROWS_AS(Cluster({.lease = 0ms}), InvalidInput);
    Cluster cluster;
    Broadcaster& node = cluster.join();
    node.close();
    CHECK_NOTHROW(cluster.cut_off(node));
    CHECK_NOTHROW(cluster.reconnect(node));
}

}  // namespace wipecast::test
