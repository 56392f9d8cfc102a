// What random seeds cannot tell of durable nodes and collapsing: needless resets, and orders that are too rare.

#include <doctest/doctest.h>

#include "tests/simulation/promises/liveness.hpp"

namespace wipecast::sim {
namespace {

std::uint64_t times(const World& world, Seen sight) { return world.coverage()[static_cast<std::size_t>(sight)]; }

Node& start_edge(Cluster& cluster) {
    Node& edge = cluster.join(Role::ordinary, "edge");
    edge.on(cube);
    REQUIRE(cluster.run_until([&] { return edge.ready(); }, 10s));
    return edge;
}

TEST_CASE("a durable node that was killed resumes after a restart or a failover, with no reset and nothing twice") {
    World world(1, false);
    Mix mix{.durable = true, .durable_names = 1};
    SUBCASE("one broker") {}
    SUBCASE("two") { mix.brokers = 2; }
    Cluster cluster(world, mix);
    Node& writer = cluster.join();
    Node& edge = start_edge(cluster);
    writer.write({.entity = cube});
    cluster.run_for(1s);
    edge.crash();
    writer.write({.entity = cube});
    cluster.run_for(100ms);
    cluster.leader()->crash(3s, false);
    REQUIRE(cluster.run_until([&] { return cluster.leader() != nullptr; }, 10s));
    const NodeStatus away = cluster.leader()->status().nodes.at(0);
    CHECK((away.name == "edge" && away.absent && away.lag_events == 1));

    start_edge(cluster);
    CHECK(times(world, Seen::outside_resets) == 1);
    CHECK(times(world, Seen::events_purged) == 2);
    CHECK(times(world, Seen::events_purged_again) == 0);
    check_recovery(cluster);
    check_durables_finished(cluster);
}

TEST_CASE("a durable node that begins to take every entity has no cursor until its reset, though its ack is lost") {
    World world(1, false);
    Cluster cluster(world, {.durable = true, .durable_names = 1});
    Node& edge = start_edge(cluster);
    edge.write({.entity = all});
    cluster.run_for(1s);
    const auto stored = [&] { return cluster.stage().store.committed().durables.at("edge"); };
    REQUIRE(stored().history != 0);

    edge.dispatcher().block(2s);
    edge.watch_every();
    REQUIRE(cluster.run_until([&] { return stored().every; }, 1s));
    edge.link().cut(Ways().set(control_up), 500ms);
    cluster.run_for(500ms);
    CHECK(stored().history == 0);
    check_recovery(cluster);
    check_durables_finished(cluster);
}

TEST_CASE("a durable node is reset if the broker forgets an entity whose work is not over") {
    World world(1, false);
    Mix mix{.durable = true, .durable_names = 1};
    mix.broker.retain = 1;
    mix.broker.entities_kept = 2;
    Cluster cluster(world, mix);
    Node& edge = cluster.join(Role::ordinary, "edge");
    edge.watch_every();
    REQUIRE(cluster.run_until([&] { return edge.ready(); }, 10s));
    for (const EntityId entity : {user, page, cube}) {
        cluster.stage().mix.again = entity == user ? 1h : 0h;
        edge.write({.entity = entity});
        cluster.run_for(1s);
    }
    REQUIRE(times(world, Seen::forgettings) == 1);
    CHECK(times(world, Seen::outside_resets) == 2);
}

TEST_CASE("events that are too many only in all are collapsed at the next grant, the longest queue first") {
    World world(1, false);
    Cluster cluster(world, {.collapse_after = 10});
    Node& writer = cluster.join();
    Node& slow = cluster.join();
    slow.watch(EntitySet().set(user).set(cube));
    REQUIRE(cluster.run_until([&] { return slow.ready(); }, 1s));
    slow.dispatcher().block(800ms);
    for (int count = 0; count < 12; ++count) {
        writer.write({.entity = count < 4 ? user : cube});
        cluster.run_for(5ms);
    }
    cluster.run_for(2s);
    CHECK(times(world, Seen::inbox_collapses) == 1);
    CHECK(times(world, Seen::events_heard) == 4);
    check_recovery(cluster);
}

}  // namespace
}  // namespace wipecast::sim
