// Values at and beyond the limits, through the public calls.

#include <memory>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("entities, keys and names at their limits arrive exactly") {
    const std::string entity = std::string(limits::max_entity_bytes - 2, 'e') + "é";
    const std::string name(limits::max_name_bytes, 'n');
    Transcript heard;
    Cluster cluster({.ack_timeout = 1s});
    const auto write = [&](const Event& event) { heard.add(event.origin == name ? event.key : "wrong origin"); };
    const Subscription subscription = cluster.join({.name = "query"}).on(entity, write, heard.reset_writer());

    // Together they are more than one frame can hold.
    std::vector<std::string> keys(200, std::string(limits::max_key_bytes, 'k'));
    keys.insert(keys.end(), {"", "007", " a/b\n\t\"c\" ", "日本語🙂"});
    Broadcaster& etl = cluster.join({.name = name});
    for (const std::string& key : keys) etl.announce(entity, Action::update, key);
    CHECK(etl.close(patience) == 0);
    cluster.catch_up();
    CHECK(heard.lines() == keys);
}

TEST_CASE("a bad entity, key or listener is refused by every call, and nothing is done") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const auto listener = std::make_shared<Recorder>();
    for (const std::string& entity : {std::string(256, 'e'), std::string("a\nb"), std::string("\xff")}) {
        CHECK_THROWS_AS(node.announce(entity, Action::update, "k"), InvalidInput);
        CHECK_THROWS_AS(node.announce_reset(entity), InvalidInput);
        CHECK_THROWS_AS(node.notify(entity, Action::update, "k"), InvalidInput);
        CHECK_THROWS_AS(static_cast<void>(heard.follow(node, entity)), InvalidInput);
        CHECK_THROWS_AS(node.register_listener(listener, {"cube", entity}), InvalidInput);
    }
    for (const std::string& key : {std::string(8193, 'k'), std::string("a\0b", 3), std::string("\xff")}) {
        CHECK_THROWS_AS(node.announce("cube", Action::update, key), InvalidInput);
        CHECK_THROWS_AS(node.notify("cube", Action::update, key), InvalidInput);
    }
    CHECK_THROWS_AS(node.announce("", Action::update, "k"), InvalidInput);
    CHECK_THROWS_AS(static_cast<void>(heard.follow(node, "")), InvalidInput);
    CHECK_THROWS_AS(static_cast<void>(node.on("cube", heard.event_writer(), {})), InvalidInput);
    CHECK_THROWS_AS(node.register_listener(nullptr, {"cube"}), InvalidInput);

    CHECK_FALSE(node.unregister_listener(listener));
    CHECK(node.status(patience).nodes.empty());
    CHECK(node.close(patience) == 0);
    CHECK(cluster.counters().events == 0);
}

TEST_CASE("a node may subscribe to 4,096 entities and no more") {
    std::vector<std::string> entities(limits::max_entities_per_node);
    for (std::size_t index = 0; index < entities.size(); ++index) {
        entities[index] = std::to_string(index) + std::string(250, 'e');
    }
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "greedy"});
    const Subscription many = node.watch(entities, heard.event_writer(), heard.reset_writer());
    CHECK(many.fresh());
    CHECK_THROWS_WITH_AS(static_cast<void>(heard.follow(node, "one more")), doctest::Contains("4096"), InvalidInput);

    cluster.announce(entities.front(), "k");
    cluster.announce(entities.back(), "k");
    cluster.catch_up();
    CHECK(heard.lines().size() == 2);
    const Status status = node.status(patience);
    REQUIRE(status.nodes.size() == 1);
    CHECK(status.nodes[0].entity_count == limits::max_entities_per_node);
}

TEST_CASE("a broker with 65,536 entities refuses an event of a new one, tells on_failure, and goes on") {
    Transcript told;
    Cluster cluster;
    Broadcaster& etl = cluster.join({.name = "etl", .on_failure = [&](const Failure& failure) {
                                         if (failure.node.empty()) told.add(failure.entity + ' ' + failure.key);
                                     }});
    for (std::size_t entity = cluster.broker().status().broker.entities; entity < limits::max_entities_per_broker;
         ++entity) {
        etl.announce(std::to_string(entity), Action::update, "k");
    }
    const Ticket refused = etl.announce("one more", Action::update, "k");
    const Ticket known = etl.announce("100", Action::update, "k");
    CHECK(known.wait_accepted(4 * patience).accepted());
    const Receipt receipt = refused.wait(patience);
    CHECK(summary(receipt) == "refused");
    CHECK_FALSE(receipt.accepted());
    CHECK(contains(receipt.reason, "65536"));
    CHECK(told.awaits("one more k"));
}

TEST_CASE("a bad option is refused when a node or broker is made") {
    const Context context;
    CHECK_THROWS_WITH_AS(Broadcaster({.broker = "inproc://broker"}), doctest::Contains("ontext"), InvalidInput);
    CHECK_THROWS_WITH_AS(Broker({.listen = "inproc://broker"}), doctest::Contains("ontext"), InvalidInput);

    const auto node_refuses = [&](Options options) {
        options.broker = "inproc://broker";
        options.context = context;
        CHECK_THROWS_AS(Broadcaster{options}, InvalidInput);
    };
    node_refuses({.name = std::string(limits::max_name_bytes + 1, 'n')});
    node_refuses({.name = "\xff"});
    node_refuses({.events = "udp://events"});
    node_refuses({.outbox_events = 0});

    const auto broker_refuses = [&](BrokerOptions options) {
        options.listen = "inproc://broker";
        options.context = context;
        CHECK_THROWS_AS(Broker{options}, InvalidInput);
    };
    broker_refuses({.retry_limit = 0});
    broker_refuses({.ack_timeout = 0ms});
    broker_refuses({.lease = 0ms});
}

}  // namespace
}  // namespace wipecast::test
