// Who the log says is behind, and when it says that it does not know.

#include <map>
#include <string>

#include <doctest/doctest.h>

#include "broker/core/broker_core.hpp"
#include "lib/wire/block.hpp"
#include "lib/wire/codec.hpp"

namespace wipecast::detail {
namespace {

/// A broker whose nodes, known by number, take "cube" and apply only what they are told to.
class LogScene {
public:
    explicit LogScene(BrokerSettings settings = {}) : broker((settings.run = 1, settings), {.history = 1}, now) {}

    void greet(std::uint64_t node, const std::string& name, std::uint64_t attempt = 1) {
        say(node, Hello{.attempt = attempt, .id = node, .name = name});
        sessions_[node] = broker.effects().replies.back().message.session;
    }

    void join(std::uint64_t node, const std::string& name) {
        greet(node, name);
        say(node, Subscribe{.request = 1, .add = {{.entity = "cube"}}, .complete = true});
    }

    void apply(std::uint64_t node) {
        say(node, Ack{++acks_, {{.entity = "cube", .received = head_, .applied = head_}}});
    }

    void say(std::uint64_t node, decltype(NodeMessage::body) body) {
        broker.on_message({}, {.run = 1, .session = sessions_[node], .secret = node, .body = std::move(body)}, now);
    }

    void announce(const std::string& key) {
        BlockWriter block;
        block.add(static_cast<std::uint8_t>(Action::update), key);
        const auto bytes = std::make_shared<const std::string>(block.view());
        broker.announce_own({{.entity = "cube", .count = 1, .block = bytes}}, "test", now);
        broker.on_committed(std::exchange(broker.effects().appends, {}).back().position, now);
        ++head_;
    }

    void pass(Duration time) { broker.on_deadline(now += time); }

    /// Such as "a: query-1; b: ?; ", oldest first, where ? means that others may be behind.
    std::string behind() {
        std::string all;
        for (const LoggedEvent& event : broker.latest_events({}, now).events) {
            std::string text = event.key + ':';
            for (const std::string& name : event.behind) text += ' ' + name;
            all.insert(0, text + (event.behind_known ? "; " : " ?; "));
        }
        return all;
    }

    Instant now = long_ago + std::chrono::hours(1);
    BrokerCore broker;

private:
    std::map<std::uint64_t, std::uint64_t> sessions_;
    std::uint64_t acks_ = 0;
    Sequence head_ = 0;
};

constexpr Millis one_lease{3000};

TEST_CASE("who is behind is not known for an event of the first lease") {
    LogScene scene;
    scene.announce("early");
    scene.pass(one_lease);
    scene.announce("late");
    CHECK(scene.behind() == "early: ?; late:; ");
}

TEST_CASE("once a lost node is no longer listed, the events that it may have missed are not known") {
    LogScene scene({.max_lost = 1, .earlier_broker = EarlierBroker::none});
    scene.join(1, "frozen");
    scene.announce("applied");
    scene.apply(1);
    scene.announce("missed");
    scene.pass(2 * one_lease);
    scene.announce("lost");
    CHECK(scene.behind() == "applied:; missed: frozen; lost: frozen; ");

    SUBCASE("after five minutes") {
        scene.pass(std::chrono::minutes(5));
        scene.announce("later");
        CHECK(scene.behind() == "applied:; missed: ?; lost: ?; later:; ");
        scene.join(2, "other");
        scene.pass(2 * one_lease);
    }
    SUBCASE("when another takes its place in the list") {
        scene.join(2, "other");
        scene.pass(2 * one_lease);
        scene.announce("later");
        scene.greet(2, "other", 2);
        scene.say(2, Subscribe{.request = 1, .add = {{"cube", true, 4, 4}}, .complete = true});
    }
    CHECK(scene.behind() == "applied:; missed: ?; lost: ?; later:; ");
}

TEST_CASE("a node that leaves makes unknown just the events that it had not applied") {
    LogScene scene({.earlier_broker = EarlierBroker::none});
    scene.join(1, "failing");
    scene.announce("a");
    scene.join(2, "failing too");
    scene.announce("b");
    scene.say(2, Goodbye{});
    CHECK(scene.behind() == "a: failing; b: failing ?; ");
    scene.announce("c");
    scene.say(1, Subscribe{.request = 2, .drop = {"cube"}});
    scene.join(3, "well");
    scene.announce("d");
    scene.apply(3);
    scene.say(3, Goodbye{});
    CHECK(scene.behind() == "a: ?; b: ?; c: ?; d:; ");
}

TEST_CASE("what a node missed is not known from its new hello until it has said how far it got") {
    LogScene scene({.earlier_broker = EarlierBroker::none});
    scene.join(1, "frozen");
    scene.announce("applied");
    scene.apply(1);
    scene.announce("missed");
    SUBCASE("it was lost") {
        scene.pass(2 * one_lease);
        scene.greet(1, "frozen", 2);
        CHECK(scene.behind() == "applied:; missed: ?; ");
    }
    SUBCASE("it was not") { scene.greet(1, "frozen", 2); }

    scene.say(1, Subscribe{.request = 1, .add = {{"cube", true, 1, 1}}, .complete = true});
    CHECK(scene.behind() == "applied:; missed: frozen; ");
    scene.apply(1);
    CHECK(scene.behind() == "applied:; missed:; ");
}

TEST_CASE("what a node missed stays unknown if it comes back without its cursor") {
    const Subscribe anew{.request = 1, .add = {{.entity = "cube"}}, .complete = true};
    const Subscribe to_nothing{.request = 1, .complete = true};
    for (const Duration away : {Duration(one_lease), Duration(2 * one_lease)}) {
        for (const auto& word : std::vector<decltype(NodeMessage::body)>{anew, to_nothing, Goodbye{}}) {
            LogScene scene({.earlier_broker = EarlierBroker::none});
            scene.join(1, "frozen");
            scene.announce("missed");
            scene.pass(away);
            scene.greet(1, "frozen", 2);
            scene.say(1, word);
            CHECK(scene.behind() == "missed: ?; ");
        }
    }
}

TEST_CASE("a node that is started again is told from the one that was killed") {
    LogScene scene({.earlier_broker = EarlierBroker::none});
    scene.join(1, "query");
    scene.announce("missed");
    scene.pass(one_lease);
    scene.join(2, "query");
    scene.announce("applied");
    scene.apply(2);
    CHECK(scene.behind() == "missed: query (earlier process); applied:; ");
    CHECK(scene.broker.status(scene.now).nodes.at(0).reason.ends_with("a later process has its name"));
    scene.pass(one_lease);
    CHECK(scene.behind() == "missed: query (earlier process); applied:; ");
    CHECK(scene.broker.status(scene.now).lost.at(0).replaced);
}

TEST_CASE("a node that ran beside a lost one of its name does not answer for it") {
    LogScene scene({.earlier_broker = EarlierBroker::none});
    scene.join(1, "query");
    scene.join(2, "query");
    scene.pass(one_lease);
    scene.announce("a");
    scene.apply(2);
    scene.pass(one_lease);
    CHECK(scene.behind() == "a: query; ");
    CHECK_FALSE(scene.broker.status(scene.now).lost.at(0).replaced);
}

TEST_CASE("a logged event as an older broker sends it does not say that nobody is behind") {
    std::string older;
    std::string newer;
    encode(BrokerMessage{.body = Report{.events = {{}}}}, older);
    encode(BrokerMessage{.body = Report{.events = {{.behind_known = true}}}}, newer);
    // The flag is one byte, which the older frame lacks.
    CHECK(older.size() + 1 == newer.size());
    CHECK_FALSE(std::get<Report>(decode_broker_message(older).value().body).events.at(0).behind_known);
    CHECK(std::get<Report>(decode_broker_message(newer).value().body).events.at(0).behind_known);
}

}  // namespace
}  // namespace wipecast::detail
