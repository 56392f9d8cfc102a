#include <doctest/doctest.h>

#include "lib/wire/block.hpp"
#include "tests/unit/core_pair.hpp"

namespace wipecast::detail {
namespace {

/// A broker past its first lease, and the durable node "edge", whose messages are written by hand.
struct BrokerWithDurable {
    BrokerWithDurable() { say(Hello{.attempt = 1, .id = 1, .name = "edge", .durable = true}); }

    void say(decltype(NodeMessage::body) body) {
        core.on_message({}, {.run = 1, .session = 1, .secret = 1, .body = std::move(body)}, now);
        BrokerEffects& out = core.effects();
        if (!out.appends.empty()) core.on_committed(std::exchange(out.appends, {}).back().position, now);
        core.on_durables_stored(out.durables_version);
        for (const Addressed& reply : std::exchange(out.replies, {})) {
            if (const auto* answer = std::get_if<Subscribed>(&reply.message.body)) subscribed = *answer;
        }
    }

    Instant now = long_ago + std::chrono::hours(1);
    BrokerCore core{{.run = 1, .earlier_broker = EarlierBroker::none}, {.history = 1}, now};
    Subscribed subscribed;
};

TEST_CASE_FIXTURE(BrokerWithDurable, "a late ack from a durable node's earlier subscription is not believed") {
    Subscribe request{.request = 1, .add = {{.entity = "cube"}}};
    Ack ack{.number = 1, .entities = {{.entity = "cube", .unfinished = 1}}, .request = 1};
    for (const std::string_view entity : built_in::entities) {
        request.add.push_back({.entity = std::string(entity)});
        ack.entities.push_back({.entity = std::string(entity), .unfinished = 1});
    }
    say(request);
    say(ack);
    BlockWriter block;
    block.add(1, "sales");
    say(Announce{1, {{1, "cube", 1, std::make_shared<const std::string>(block.view())}}});
    say(Subscribe{.request = 2, .drop = {"cube"}, .add = {{.entity = "cube"}}});
    REQUIRE((subscribed.resumed && subscribed.starts.at(0).start == 0));

    const EntityAck applied{.entity = "cube", .received = 1, .applied = 1, .unfinished = 1};
    say(Ack{.number = 2, .entities = {applied}, .request = 1});
    CHECK(core.status(now).nodes.at(0).lag_events == 1);
    say(Ack{.number = 3, .entities = {applied}, .request = 2});
    CHECK(core.status(now).nodes.at(0).lag_events == 0);
}

TEST_CASE_FIXTURE(BrokerWithDurable, "a durable node is refused a bad entity, and one beyond its limit") {
    Subscribe request{.request = 1, .add = {{.entity = "line\nfeed"}}};
    say(request);
    CHECK(subscribed.starts.empty());
    CHECK(core.effects().durables.at("edge")->entities.empty());

    request = {.request = 2};
    while (request.add.size() <= limits::max_entities_per_durable_node)
        request.add.push_back({.entity = std::to_string(request.add.size())});
    say(request);
    CHECK(subscribed.starts.size() == limits::max_entities_per_durable_node);
    CHECK(subscribed.refusal.find("256 entities a durable node") != std::string::npos);
    CHECK_FALSE(core.status(now).nodes.at(0).fresh);
}

/// A real durable node, whose listener takes every job at once.
struct DurablePair : CorePair {
    DurablePair() : CorePair({}, {.history = 1}, true) {}

    void listen() {
        for (const std::string_view entity : built_in::entities) node.subscribe(entity, now);
        node.subscribe("cube", now);
    }

    void run_for(Millis length) {
        for (const Instant end = now + length; now < end; pass(Millis(10))) {
            while (const std::optional<Job> job = node.take_job()) node.finish(*job, {.done = 1}, now);
        }
    }
};

TEST_CASE("a durable node that the broker's first lease kept waiting stays fresh once it is") {
    for (Millis start{0}; start < BrokerSettings().lease; start += Millis(70)) {
        CAPTURE(start.count());
        DurablePair pair;
        pair.run_for(start);
        pair.listen();
        pair.run_for(3 * BrokerSettings().lease);
        const std::vector<Freshness>& changes = pair.effects.freshness;
        const auto first_fresh = std::ranges::find_if(changes, &Freshness::fresh);
        CHECK(changes.end() - first_fresh == 1);
    }
}

TEST_CASE_FIXTURE(DurablePair, "a durable node that waits for another does not blame its own listeners") {
    listen();
    run_for(2 * BrokerSettings().lease + Millis(500));
    REQUIRE(effects.freshness.back().fresh);
    const auto say_as_other = [&](std::uint64_t session, decltype(NodeMessage::body) body) {
        broker.on_message(peer, {.run = 1, .session = session, .secret = 2, .body = std::move(body)}, now);
        broker.effects().replies.clear();
    };
    say_as_other(0, Hello{.attempt = 1, .id = 2, .name = "silent"});
    say_as_other(2, Subscribe{.request = 1, .add = {{.entity = "cube"}}});
    effects.freshness.clear();
    node.announce("cube", {.code = 1, .key = "sales"});
    run_for(2 * BrokerSettings().lease);
    REQUIRE(effects.freshness.size() == 2);
    CHECK(effects.freshness.front().reason == "it waits for the other nodes to apply an event of \"cube\"");
}

}  // namespace
}  // namespace wipecast::detail
