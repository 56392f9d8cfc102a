// Orders of events that random seeds once found, kept as stories so that they outlive any change to the mix.

#include <doctest/doctest.h>

#include "tests/simulation/promises/liveness.hpp"

using namespace wipecast;
using namespace std::chrono_literals;

TEST_CASE("the broker learns that a reset has stopped throwing, though the ack that said so was lost") {
    sim::World world(1, false);
    sim::Cluster cluster(world, {});
    sim::Node& node = cluster.join();
    node.on(sim::cube);
    REQUIRE(cluster.run_until([&] { return node.fresh(sim::cube); }, 1s));
    const auto broker_says = [&] {
        const Status status = cluster.leader() != nullptr ? cluster.leader()->status() : Status();
        return status.nodes.empty() ? "nothing" : status.nodes.front().fresh ? "fresh" : status.nodes.front().reason;
    };

    node.dispatcher().make_throw(100, 1h);
    cluster.leader()->crash(10ms, false);
    REQUIRE(cluster.run_until([&] { return broker_says() == "its reset threw: planned"; }, 2s));
    node.dispatcher().make_throw(0, 0s);
    node.link().cut(sim::Ways().set(sim::control_up), 200ms);
    REQUIRE(cluster.run_until([&] { return node.fresh(sim::cube); }, 200ms));

    CHECK(cluster.run_until([&] { return broker_says() == "fresh"; }, 1s));
}

TEST_CASE("a load that outlasts the bound on recovery is a fault still under way, and no failure to recover") {
    sim::World world(1, false);
    sim::Cluster cluster(world, {.load_time = 10min});
    sim::Node& node = cluster.join();
    node.add_cache(sim::cube);
    REQUIRE(cluster.run_until([&] { return node.ready(); }, 1s));
    REQUIRE(cluster.run_until(
        [&] {
            if (!node.caches().busy()) {
                node.write({.entity = sim::cube});
                node.read(sim::cube, 0);
            }
            return node.caches().troubled_until() > world.now() + 1min;
        },
        1h));

    CHECK_NOTHROW(sim::check_recovery(cluster));
}

TEST_CASE("a reset for a late listener does not repeat an event to one that took it while another threw") {
    sim::World world(1, false);
    sim::Cluster cluster(world, {});
    sim::Node& node = cluster.join();
    node.watch(sim::EntitySet().set(sim::cube));
    node.watch(sim::EntitySet().set(sim::cube));
    REQUIRE(cluster.run_until([&] { return node.ready(); }, 1s));
    const sim::Hearing& taker = *node.hearings().at(0);
    const sim::Hearing& thrower = *node.hearings().at(1);

    node.dispatcher().slow_down(1ms, 50ms);
    node.write({.entity = sim::all});
    REQUIRE(cluster.run_until([&] { return taker.first_owed(sim::all) == 1; }, 50ms));
    node.dispatcher().make_throw(100, 50ms);
    node.link().cut(sim::all_ways, 1500ms);
    node.watch_every();
    cluster.run_for(1500ms);
    REQUIRE(thrower.is_behind(sim::all));

    CHECK_NOTHROW(sim::check_recovery(cluster));
}

TEST_CASE("with a listener blocked for a minute, caches of other entities stay fresh and are no stragglers") {
    sim::World world(1, false);
    sim::Cluster cluster(world, {});
    sim::Node& writer = cluster.join();
    sim::Node& node = cluster.join();
    node.on(sim::cube);
    node.add_cache(sim::user);
    node.add_cache(sim::page);
    cluster.run_for(1100ms);
    node.dispatcher().block(70s);
    writer.write({.entity = sim::cube});

    for (const sim::Time end = world.now() + 1min; world.now() < end;) {
        node.read(sim::page, 0);
        writer.write({.entity = sim::cube});
        const detail::Claim claim = writer.write({.entity = sim::user, .key = sim::user_shown_on(0)});
        REQUIRE_FALSE(cluster.run_until([&] { return !node.fresh(sim::user) || !node.fresh(sim::page); }, 250ms));
        const Receipt receipt = claim.outcome->receipt(claim.index);
        REQUIRE(receipt.applied == 1);
        REQUIRE(receipt.stragglers.empty());
    }
    CHECK_FALSE(node.fresh(sim::cube));

    writer.write({.entity = sim::all});
    CHECK(cluster.run_until([&] { return !node.fresh(sim::user); }, 1100ms));
    CHECK_NOTHROW(sim::check_recovery(cluster));
}

TEST_CASE("forty dead nodes are named in every receipt, and cost the broker nothing for each event") {
    sim::World world(1, false);
    sim::Cluster cluster(world, {});
    constexpr std::size_t dead = 40;
    std::vector<sim::Node*> nodes;
    while (nodes.size() <= dead) {
        nodes.push_back(&cluster.join());
        nodes.back()->on(sim::cube);
    }
    cluster.run_for(1100ms);
    for (std::size_t index = 1; index <= dead; ++index) nodes[index]->crash();

    std::vector<detail::Claim> claims;
    while (claims.size() < 300) {
        claims.push_back(nodes.front()->write({.entity = sim::cube}));
        cluster.run_for(4ms);
        REQUIRE(cluster.leader()->stragglers_held() <= 3 * dead);
    }
    for (const detail::Claim& claim : claims) {
        const Receipt receipt = claim.outcome->receipt(claim.index);
        REQUIRE(receipt.applied == 1);
        REQUIRE(receipt.stragglers.size() == dead);
    }
    CHECK_NOTHROW(sim::check_recovery(cluster));
}

TEST_CASE("the broker calls a node unfresh for as long as it asks for an entity that there is no room for") {
    sim::World world(1, false);
    sim::Mix mix;
    mix.broker.max_entities = mix.broker.entities_kept = 1;
    sim::Cluster cluster(world, mix);
    sim::Node& node = cluster.join();
    node.on(sim::user);
    REQUIRE(cluster.run_until([&] { return node.ready(); }, 1s));
    node.on(sim::cube);
    cluster.run_for(2s);
    REQUIRE_FALSE(node.fresh(sim::cube));
    CHECK_FALSE(cluster.leader()->status().nodes.at(0).fresh);

    SUBCASE("it gives that entity up") { node.unregister(1); }
    SUBCASE("it gives the other up") { node.unregister(0); }
    CHECK(cluster.run_until([&] { return node.ready() && cluster.leader()->status().nodes.at(0).fresh; }, 2s));
}
