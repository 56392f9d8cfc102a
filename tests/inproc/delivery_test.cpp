// Delivery when nothing goes wrong.

#include <memory>
#include <thread>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("an event says who announced it, and has its place among its entity's events") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "writer"});  // The same name as the other announcer.
    const auto describe = [&](const Event& event) {
        heard.add(std::to_string(event.sequence) + ' ' + event.origin + (event.own ? " own" : ""));
    };
    const Subscription subscription = node.on("cube", describe, heard.reset_writer());
    cluster.announce("table", "not counted");
    cluster.announce("cube", "theirs");
    REQUIRE(node.announce("cube", Action::update, "ours").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(heard.text() == "1 writer; 2 writer own");
}

TEST_CASE("a subscriber to cube is sent no frame of cube_desc, cub or Cube") {
    Transcript cube;
    Transcript description;
    Cluster cluster;
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription exact = cube.follow(query.node, "cube");
    const Subscription longer = description.follow(cluster.join({.name = "designer"}), "cube_desc");
    for (const std::string_view entity : {"cube_desc", "cub", "Cube", "cube"}) cluster.announce(entity, "k");
    cluster.catch_up();
    CHECK(cube.text() == "cube update k");
    CHECK(description.text() == "cube_desc update k");
    CHECK(query.relay.count([](Frame& frame) { return frame.broker_says<detail::Events>() != nullptr; }) == 1);
}

TEST_CASE("an event announced right after registering is never missed, 1,000 times") {
    Cluster cluster;  // No timer fires, so no retransmission can hide a missed broadcast.
    Broadcaster& node = cluster.join({.name = "query"});
    for (int round = 0; round < bulk(1000); ++round) {
        // Odd rounds take a new entity; even ones take again the one just given up.
        const std::string entity = "entity-" + std::to_string((round + 1) / 2);
        const std::string line = entity + " update " + std::to_string(round);
        const auto listener = std::make_shared<Recorder>();
        node.register_listener(listener, {entity});
        cluster.writer().announce(entity, Action::update, std::to_string(round));
        REQUIRE(listener->awaits(line));
        node.unregister_listener(listener);
        REQUIRE(listener->text() == line);
    }
    CHECK(cluster.counters().retransmissions == 0);
}

TEST_CASE("a subscription begins at the head, without the past and without a reset") {
    Transcript heard;
    Cluster cluster;
    cluster.announce("cube", "past");
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    cluster.announce("cube", "present");
    cluster.catch_up();
    CHECK(heard.text() == "cube update present");
}

TEST_CASE("all nodes hear the events of several announcers in one order, which keeps each announcer's") {
    constexpr int each = bulk(1000);
    Transcript first;
    Transcript second;
    Cluster cluster({.ack_timeout = 1s});
    const Subscription one = first.follow(cluster.join({.name = "query-1"}), "cube");
    const Subscription two = second.follow(cluster.join({.name = "query-2"}), "cube");
    {
        std::vector<std::jthread> announcers;
        for (const Action action : {Action::create, Action::update, Action::drop}) {
            announcers.emplace_back([&node = cluster.join({.name = "etl"}), action] {
                for (int key = 1; key <= each; ++key) node.announce("cube", action, std::to_string(key));
                CHECK(node.close(patience) == 0);
            });
        }
    }
    cluster.catch_up();
    CHECK(first.lines().size() == 3 * each);
    CHECK(first.lines() == second.lines());
    Transcript updates;
    for (const std::string& line : first.lines()) {
        if (contains(line, "update")) updates.add(line);
    }
    CHECK(updates.text() == numbered_updates("cube", 1, each));
}

TEST_CASE("an entity stays subscribed until its last subscription ends") {
    Transcript leaving;
    Transcript staying;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    CHECK_FALSE(node.fresh("cube"));
    Subscription first = leaving.follow(node, "cube");
    Subscription second = staying.follow(node, "cube");
    first.cancel();
    CHECK_FALSE(first.fresh());
    CHECK(second.fresh());
    cluster.announce("cube", "k");
    cluster.catch_up();
    CHECK(leaving.text().empty());
    CHECK(staying.text() == "cube update k");

    second = {};
    CHECK_FALSE(node.fresh("cube"));
    CHECK(eventually([&] { return cluster.status_of("query").entity_count == 0; }));
}

TEST_CASE("watching every entity hears old and new entities from the moment of the call") {
    Transcript heard;
    Cluster cluster;
    cluster.announce("old", "past");
    Broadcaster& node = cluster.join({.name = "audit"});
    const Subscription every = node.watch({}, heard.event_writer(), heard.reset_writer());
    for (const std::string_view entity : {"old", "new", "all"}) {
        cluster.announce(entity, "k");
        cluster.catch_up();
    }
    CHECK(heard.text() == "old update k; new update k; all update k");
    CHECK(cluster.status_of("audit").every_entity);
    CHECK(every.fresh());
}

TEST_CASE("ending a watch of every entity leaves the node's other subscriptions in force") {
    Transcript audit;
    Transcript cubes;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "audit"});
    Subscription every = node.watch({}, audit.event_writer(), audit.reset_writer());
    const Subscription one = cubes.follow(node, "cube");
    cluster.announce("cube", "1");
    cluster.announce("table", "1");
    cluster.catch_up();
    every.cancel();
    cluster.announce("cube", "2");
    cluster.announce("table", "2");
    cluster.catch_up();
    CHECK(audit.lines().size() == 2);
    CHECK(cubes.text() == numbered_updates("cube", 1, 2));
    CHECK_FALSE(node.fresh("table"));
    CHECK(eventually([&] { return cluster.status_of("audit").entities == std::vector<std::string>{"cube"}; }));
}

TEST_CASE("status lists the subscribers by name, and reads the same through a node") {
    Transcript heard;
    Cluster cluster;
    const Subscription later = heard.follow(cluster.join({.name = "zeta"}), "cube");
    const Subscription earlier =
        cluster.join({.name = "alpha"}).watch({"table", "cube"}, heard.event_writer(), heard.reset_writer());
    cluster.announce("cube", "k");
    cluster.catch_up();

    const Status status = cluster.writer().status(patience);
    REQUIRE(status.nodes.size() == 2);
    CHECK(status.nodes[0].name == "alpha");
    CHECK(status.nodes[0].entities == std::vector<std::string>{"cube", "table"});
    CHECK(status.nodes[0].fresh);
    CHECK(status.nodes[1].name == "zeta");
    CHECK(status.lost.empty());
    CHECK(status.broker.version == version());
    CHECK(status.broker.counters.events == 1);
    CHECK(status.broker.history == cluster.broker().status().broker.history);
}

}  // namespace
}  // namespace wipecast::test
