// The inbox, the outbox and the subscriber, through the calls and effects of a node's core. The test is the broker.

#include "node/core/node_core.hpp"

#include <doctest/doctest.h>

#include <wipecast/limits.hpp>

#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"

namespace wipecast::detail {
namespace {

struct ScriptedNode {
    static constexpr Millis lease{3000};
    static constexpr Millis ack_timeout{100};

    explicit ScriptedNode(NodeSettings settings = {}) : core(std::move(settings), effects, now) {
        core.on_link(true, now);
        welcome(1);
    }

    void welcome(std::uint64_t history) {
        core.advance(now);
        hear(Welcome{
            .attempt = take<Hello>().at(0).attempt, .history = history, .lease = lease, .ack_timeout = ack_timeout});
    }

    template <typename Body>
    void hear(Body body) {
        std::string frame;
        encode(BrokerMessage{.run = 1, .session = 1, .position = position, .body = std::move(body)}, frame);
        core.on_control_frame(frame, now);
        core.advance(now);
    }

    /// Events of "cube", in one batch.
    static Events events(std::uint64_t first, std::uint64_t count = 1) {
        BlockWriter block;
        for (std::uint64_t added = 0; added < count; ++added) block.add(0, "k");
        return {{{.entity = "cube",
                  .first = first,
                  .count = count,
                  .block = std::make_shared<const std::string>(block.view())}}};
    }

    void hear_events(std::uint64_t first, std::uint64_t count = 1) { hear(events(first, count)); }

    void hear_broadcast(Events body, Position sent_at) {
        std::string frame = topic::of_entity("cube");
        encode(BrokerMessage{.run = 1, .position = sent_at, .body = std::move(body)}, frame);
        core.on_events_frame(frame, now);
        core.advance(now);
    }

    /// Removes and returns what the node has sent of one type.
    template <typename Body>
    std::vector<Body> take() {
        std::vector<Body> found;
        std::erase_if(effects.messages, [&](const NodeMessage& message) {
            const auto* body = std::get_if<Body>(&message.body);
            if (body != nullptr) found.push_back(*body);
            return body != nullptr;
        });
        return found;
    }

    EntityAck last_ack() {
        const std::vector<Ack> acks = take<Ack>();
        REQUIRE_FALSE(acks.empty());
        return acks.back().entities.back();
    }

    void pass(Duration time) { core.advance(now += time); }

    void subscribe() {
        for (const std::string_view entity : built_in::entities) core.subscribe(entity, now);
        core.subscribe("cube", now);
        core.advance(now);
    }

    /// Waits out the probe of the events channel, and confirms the request that follows it.
    Subscribe confirm() {
        pass(ack_timeout);
        Subscribe request = take<Subscribe>().at(0);
        Subscribed reply{.request = request.request};
        for (const Cursor& cursor : request.add) reply.starts.push_back({.entity = cursor.entity});
        hear(reply);
        return request;
    }

    void run(JobResult result) {
        core.finish(core.take_job().value(), std::move(result), now);
        core.advance(now);
    }

    Claim announce(std::string_view entity) {
        Claim claim = core.announce(entity, {.key = "k"}).claim;
        core.advance(now);
        return claim;
    }

    [[nodiscard]] bool fresh() const { return core.freshness().fresh_until("cube") > now; }
    Barrier::State barrier(Instant began) {
        return core.pass_barrier(std::vector<std::string>{"cube"}, false, began, now).state;
    }

    Instant now = long_ago + std::chrono::hours(1);
    Position position = 0;
    NodeEffects effects;
    NodeCore core;
};

struct SubscribedNode : ScriptedNode {
    explicit SubscribedNode(NodeSettings settings = {}) : ScriptedNode(std::move(settings)) {
        subscribe();
        confirm();
    }
};

TEST_CASE("inbox: events after a gap wait for it, the gap is reported, and a repeat is dropped") {
    SubscribedNode node;
    node.hear_events(3);
    CHECK_FALSE(node.core.take_job());
    CHECK(node.last_ack().missing_through == 2);
    node.hear_events(1, 2);
    node.hear_events(1, 2);
    node.run({.done = 2});
    node.run({.done = 1});
    CHECK_FALSE(node.core.take_job());
    CHECK(node.last_ack().applied == 3);
}

TEST_CASE("inbox: after a throw the entity waits for a retry, which is for the thrower alone") {
    SubscribedNode node;
    node.hear_events(1, 3);
    node.run({.done = 1, .threw = {7}, .trouble = "disk on fire"});
    const EntityAck ack = node.last_ack();
    CHECK(ack.throws == 1);
    CHECK(ack.trouble == "disk on fire");
    CHECK_FALSE(node.core.take_job());
    node.hear(Retry{.entity = "cube", .sequence = 2, .throws = 1});
    const Job job = node.core.take_job().value();
    CHECK(job.from == 2);
    CHECK(job.only == std::vector<ListenerId>{7});
}

TEST_CASE("inbox: a reset replaces what is queued, and the entity is not fresh until the reset has run") {
    SubscribedNode node;
    node.hear_events(1);
    node.hear(ResetOrder{.entity = "cube", .through = 5, .reason = "too far behind"});
    node.run({.threw = {7}});
    CHECK_FALSE(node.fresh());
    CHECK_FALSE(node.core.take_job());
    node.pass(ScriptedNode::ack_timeout);
    node.run({.done = 1});
    CHECK(node.fresh());
    CHECK(node.last_ack().applied == 5);
    CHECK_FALSE(node.core.take_job());
}

TEST_CASE("inbox: without room it still takes one batch, says that it is full, and says when it is not") {
    SubscribedNode node({.inbox_bytes = 1});
    node.hear_events(1);
    node.hear_events(2);
    const EntityAck ack = node.last_ack();
    CHECK(ack.full);
    CHECK(ack.received == 1);
    node.run({.done = 1});
    CHECK_FALSE(node.last_ack().full);
}

TEST_CASE("outbox: events gather in one chunk during a round, and only the unanswered is sent again") {
    ScriptedNode node;
    const Claim first = node.announce("cube");
    node.effects.wake = {};
    for (int event = 0; event < 3; ++event) CHECK_FALSE(node.core.announce("cube", {.key = "k"}).must_advance);
    node.core.advance(node.now);
    CHECK(node.take<Announce>().size() == 1);
    node.hear(Accepted{.through = 1, .settles_within = ScriptedNode::lease});
    CHECK(first.outcome->accepted);
    CHECK(node.take<Announce>().at(0).chunks.at(0).count == 3);
    node.pass(ScriptedNode::ack_timeout);
    const Announce again = node.take<Announce>().at(0);
    REQUIRE(again.chunks.size() == 1);
    CHECK(again.chunks[0].id == 2);
}

TEST_CASE("outbox: without a receipt, a chunk settles only after the time that the broker named") {
    ScriptedNode node;
    const Claim claim = node.announce("cube");
    node.hear(Accepted{.through = 1, .settles_within = Millis(800)});
    node.pass(Millis(800));
    CHECK_FALSE(claim.outcome->is_final());
    node.pass(Millis(400));
    CHECK(claim.outcome->receipt(0).settled());
    CHECK(claim.outcome->receipt(0).code == Code::receipt_lost);
}

TEST_CASE("outbox: when it is full, what was never sent becomes one reset, whose outcome its tickets share") {
    ScriptedNode node({.outbox = {.events = 4, .bytes = 1 << 20}});
    std::vector<Claim> claims(5);
    for (Claim& claim : claims) claim = node.announce("cube");
    const std::vector<Announce> sent = node.take<Announce>();
    REQUIRE(sent.size() == 2);
    CHECK(BlockReader(*sent[1].chunks.at(0).block).next().is_reset());
    node.hear(Settled{.receipts = {{.id = 1, .applied = 1}, {.id = 2, .applied = 2}}});
    CHECK(claims[0].outcome->receipt(0).code == Code::none);
    const Receipt receipt = claims[3].outcome->receipt(claims[3].index);
    CHECK(receipt.applied == 2);
    CHECK(receipt.code == Code::outbox_full);
}

TEST_CASE("outbox: a closing node waits for an answer, but only until its deadline") {
    ScriptedNode node;
    const Claim claim = node.announce("cube");
    node.core.begin_closing(node.now + Millis(10));
    node.core.close_if_due(true, node.now);
    CHECK_FALSE(node.core.closed());
    node.core.close_if_due(true, node.core.next_deadline());
    CHECK(node.core.closed());
    CHECK(node.core.unsent() == 1);
    CHECK(claim.outcome->receipt(0).code == Code::closed);
    CHECK(node.take<Goodbye>().size() == 1);
}

TEST_CASE("inbox: a reset that is ordered during an eviction is evicted too, before it counts as applied") {
    SubscribedNode node;
    node.core.set_audience("cube", {.caches = true, .listeners = false});
    node.hear_events(1);
    Job eviction = node.core.take_eviction(node.now).value();
    for (const std::uint64_t through : {5U, 9U}) {
        node.hear(ResetOrder{.entity = "cube", .through = through});
        node.core.finish_eviction(eviction, node.now);
        CHECK_FALSE(node.fresh());
        eviction = node.core.take_eviction(node.now).value();
        CHECK(eviction.reset.value().through == through);
    }
    node.core.finish_eviction(eviction, node.now);
    node.core.advance(node.now);
    CHECK(node.last_ack().applied == 9U);
    CHECK(node.fresh());
    CHECK_FALSE(node.core.take_job());
}

TEST_CASE("subscriber: a registration passes the barrier when it is confirmed, or after a lease and with a reset") {
    ScriptedNode node;
    const Instant began = node.now;
    node.subscribe();
    CHECK(node.barrier(began) == Barrier::State::waiting);
    CHECK(node.barrier(began - ScriptedNode::lease) == Barrier::State::late);
    node.confirm();
    CHECK(node.barrier(began) == Barrier::State::confirmed);
    CHECK_FALSE(node.fresh());
    node.run({.done = 1});  // The reset of `all`,
    node.run({.done = 1});  // and that of the entity.
    CHECK(node.fresh());
}

TEST_CASE("subscriber: after one wait in vain no registration waits, until the broker has answered") {
    ScriptedNode node;
    const auto add = [&](const std::string& entity) {
        node.core.subscribe(entity, node.now);
        return node.core.pass_barrier(std::vector{entity}, false, node.now, node.now).state;
    };
    node.subscribe();
    CHECK(add("first") == Barrier::State::waiting);
    REQUIRE(node.barrier(node.now - ScriptedNode::lease) == Barrier::State::late);
    CHECK(add("second") == Barrier::State::late);
    CHECK(node.core.inbox().streams().at("second").owed);
    node.core.advance(node.now);
    node.confirm();
    CHECK(add("third") == Barrier::State::waiting);
}

TEST_CASE("subscriber: an entity that was heard before a scan that lacks it is reset, even if nothing seems missed") {
    ScriptedNode node;
    for (const std::string_view entity : built_in::entities) node.core.subscribe(entity, node.now);
    node.core.set_every(true, node.now);
    node.core.advance(node.now);
    node.confirm();
    node.hear_events(1);
    REQUIRE(node.confirm().scan == Scan::from_head);
    node.run({.done = 1});
    node.hear(ResetOrder{.entity = "cube", .through = 2, .nothing_missed = true});
    CHECK(node.core.inbox().streams().at("cube").owed);
}

TEST_CASE("subscriber: a broadcast from before a scan that lacks its entity is not delivered") {
    ScriptedNode node;
    node.position = 5;
    for (const std::string_view entity : built_in::entities) node.core.subscribe(entity, node.now);
    node.core.set_every(true, node.now);
    node.core.advance(node.now);
    node.confirm();
    REQUIRE(node.confirm().scan == Scan::from_head);
    SUBCASE("the entity is unknown") {}
    SUBCASE("later events wait for their turn") { node.hear_broadcast(ScriptedNode::events(3), 6); }
    node.hear_broadcast(ScriptedNode::events(1), 5);
    CHECK_FALSE(node.core.take_job());
    node.hear_broadcast(ScriptedNode::events(1), 6);
    CHECK(node.core.take_job());
}

TEST_CASE("subscriber: a grant counts from its heartbeat, and only once its head is applied") {
    SubscribedNode node;
    const Instant before = node.core.freshness().fresh_until("cube");
    node.take<Heartbeat>();
    node.pass(ScriptedNode::lease / 3);
    const Instant asked = node.now;
    node.pass(Millis(500));
    node.hear(Grant{.beat = node.take<Heartbeat>().at(0).beat, .behind = {{.entity = "cube", .head = 1}}});
    node.hear_events(1);
    CHECK(node.core.freshness().fresh_until("cube") == before);
    node.run({.done = 1});
    CHECK(node.core.freshness().fresh_until("cube") > before);
    CHECK(node.core.freshness().fresh_until("cube") < asked + ScriptedNode::lease);
}

TEST_CASE("session: what caches report fits a frame, and a write is repeated until its heartbeat is answered") {
    SubscribedNode node;
    const std::string entity(limits::max_entity_bytes, 'e');
    CacheReports& reports = node.core.cache_reports();
    reports.set_counters(std::vector<CacheStatus>(limits::max_entities_per_node, {.entity = entity}));
    std::size_t waiting = 0;
    while (waiting < 1000 && reports.add({.entity = entity, .key = std::string(limits::max_key_bytes, 'k')})) ++waiting;
    CHECK(waiting == 64);
    const auto next_heartbeat = [&] {
        node.hear(Grant{});
        node.pass(ScriptedNode::lease / 3);
        return node.take<Heartbeat>().back();
    };
    const Heartbeat first = next_heartbeat();
    std::string frame;
    encode(NodeMessage{.body = first}, frame);
    CHECK(frame.size() < limits::max_frame_bytes / 4);
    CHECK(next_heartbeat().unannounced == first.unannounced);
    node.hear(Grant{.beat = first.beat});
    CHECK(next_heartbeat().unannounced.at(0).number == first.unannounced.back().number + 1);
}

TEST_CASE("subscriber: a new session resumes from the cursor, unless the history is new, which means a reset") {
    for (const std::uint64_t history : {1U, 2U}) {
        SubscribedNode node;
        node.hear_events(1, 4);
        node.run({.done = 4});
        node.hear(Rejoin{.run = 1, .session = 1});
        node.welcome(history);
        const Cursor cursor = node.confirm().add.back();
        CHECK(cursor.resume == (history == 1));
        CHECK(cursor.applied == (history == 1 ? 4U : 0U));
        const std::optional<Job> job = node.core.take_job();
        CHECK((job && job->reset) == (history == 2));
    }
}

}  // namespace
}  // namespace wipecast::detail
