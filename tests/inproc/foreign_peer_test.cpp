// Peers of another version, and frames that make no sense. A Relay turns a real peer into such a one.

#include <memory>

#include <doctest/doctest.h>

#include "lib/wire/block.hpp"
#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"
#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

using namespace std::string_literals;

/// Adds `{"new": [1, nil]}` to the end of the message, which is an array of fewer than 15 items.
void add_field(Frame& frame) {
    if (frame.payload.empty()) return;
    if (frame.payload[0] == '\x9f') {
        frame.payload.replace(0, 1, "\xdc\x00\x10"s);
    } else {
        ++frame.payload[0];
    }
    frame.payload += "\x81\xa3new\x92\x01\xc0";
}

detail::Block block_of(std::uint8_t code, std::string_view key) {
    detail::BlockWriter block;
    block.add(code, key);
    return std::make_shared<const std::string>(block.view());
}

std::vector<std::string> nonsense() {
    return {"",
            "hello",
            "\xc1",
            "\xdd\xff\xff\xff\xff",
            std::string(100'000, '\x91'),
            "\x94\xa7unknown\x00\x00\x00"s,
            "\x91\xa6"s + "events",
            std::string(limits::max_frame_bytes + 1, 'x')};
}

DiagnosticHandler writing_to(Transcript& transcript) {
    return [&transcript](const Diagnostic& diagnostic) { transcript.add(diagnostic.message); };
}

TEST_CASE("a node and a broker that each add a field to every message serve each other") {
    Transcript heard;
    Cluster cluster;
    const Relayed newer = cluster.start_through_relay({.name = "newer"}, [](Frame& frame) {
        add_field(frame);
        return false;
    });
    REQUIRE(newer.node.wait_fresh(patience));
    const Subscription subscription = heard.follow(newer.node, "cube");
    REQUIRE(newer.node.announce("cube", Action::update, "k").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(heard.text() == "cube update k");
    CHECK(newer.node.status(patience).broker.counters.malformed == 0);
}

TEST_CASE("an unknown action arrives as a reset") {
    Transcript heard;
    Cluster cluster;
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Relayed newer = cluster.join_through_relay({.name = "newer"});
    newer.relay.change([](Frame& frame) {
        if (auto* announce = frame.node_says<detail::Announce>()) {
            announce->chunks.at(0).block = block_of(200, "k");
            frame.encode_again();
        }
    });
    REQUIRE(newer.node.announce("cube", Action::update, "k").wait_accepted(patience).accepted());
    cluster.announce("cube", "later");
    cluster.catch_up();
    CHECK(heard.text() == "reset cube; cube update later");
}

TEST_CASE("a far newer peer is refused, and both versions are named") {
    Relay::Match pretend;
    SUBCASE("a node") {
        pretend = [](Frame& frame) {
            if (auto* hello = frame.node_says<detail::Hello>()) hello->oldest_version = hello->newest_version = 99;
            frame.encode_again();
            return false;
        };
    }
    SUBCASE("a broker") {
        pretend = [](Frame& frame) {
            if (auto* welcome = frame.broker_says<detail::Welcome>()) welcome->version = 99;
            frame.encode_again();
            return false;
        };
    }
    Transcript said;
    Cluster cluster;
    const Relayed peer = cluster.start_through_relay({.name = "peer", .on_diagnostic = writing_to(said)}, pretend);
    REQUIRE(eventually([&] { return said.mentions("99"); }));
    CHECK(said.mentions("version 1"));
    CHECK_FALSE(peer.node.wait_fresh(0ms));
    CHECK_THROWS_WITH_AS(static_cast<void>(peer.node.status(50ms)), doctest::Contains("99"), Unavailable);
}

TEST_CASE("a newer node that can still speak our version is served") {
    Cluster cluster;
    const Relayed newer = cluster.start_through_relay({.name = "newer"}, [](Frame& frame) {
        if (auto* hello = frame.node_says<detail::Hello>()) hello->newest_version = 99;
        frame.encode_again();
        return false;
    });
    CHECK(newer.node.wait_fresh(patience));
}

TEST_CASE("the broker drops and counts malformed frames, and serves their sender as before") {
    Transcript heard;
    Cluster cluster;
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    for (const std::string& bytes : nonsense()) query.relay.inject(Path::to_broker, bytes);

    zmq::socket_t stranger =
        detail::make_socket(cluster.options().context.value_or(Context()), zmq::socket_type::dealer);
    stranger.connect(cluster.broker().endpoint());
    REQUIRE(detail::try_send(stranger, "two", true));
    REQUIRE(detail::try_send(stranger, "parts"));

    REQUIRE(eventually([&] { return cluster.counters().malformed >= nonsense().size() + 1; }));
    REQUIRE(query.node.announce("cube", Action::update, "k").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(heard.text() == "cube update k");
    CHECK(cluster.counters().malformed == nonsense().size() + 1);
}

TEST_CASE("the broker refuses a chunk that breaks a limit, and takes the next") {
    std::function<void(detail::Chunk&)> spoil;
    SUBCASE("a wrong count") {
        spoil = [](detail::Chunk& chunk) { chunk.count = 2; };
    }
    SUBCASE("a key that is not UTF-8") {
        spoil = [](detail::Chunk& chunk) { chunk.block = block_of(1, "\xff"); };
    }
    SUBCASE("an entity with a NUL") {
        spoil = [](detail::Chunk& chunk) { chunk.entity = "cube\0x"s; };
    }
    Transcript heard;
    Cluster cluster;
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Relayed etl = cluster.join_through_relay({.name = "etl"});
    etl.relay.change([spoil](Frame& frame) {
        if (auto* announce = frame.node_says<detail::Announce>()) spoil(announce->chunks.at(0));
        frame.encode_again();
    });
    CHECK(summary(etl.node.announce("cube", Action::update, "bad").wait(patience)) == "refused");
    etl.relay.heal();
    REQUIRE(etl.node.announce("cube", Action::update, "good").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(heard.text() == "cube update good");
    CHECK(cluster.counters().refused == 1);
}

TEST_CASE("a node takes no event from a malformed frame, a broken block, another run or another session") {
    Transcript heard;
    Cluster cluster;
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    const std::string topic = detail::topic::of_entity("cube");
    for (const std::string& bytes : nonsense()) {
        query.relay.inject(Path::to_node, bytes);
        query.relay.inject(Path::broadcast, topic + bytes);
    }

    const std::uint64_t run = cluster.broker().status().broker.run;
    const auto forged = [](std::uint64_t from_run, std::uint64_t session, std::uint64_t count) {
        const detail::Batch batch{.entity = "cube", .first = 1, .count = count, .block = block_of(1, "forged")};
        std::string bytes;
        detail::encode({.run = from_run, .session = session, .body = detail::Events{.batches = {batch}}}, bytes);
        return bytes;
    };
    query.relay.inject(Path::broadcast, topic + forged(run, 0, 2));
    query.relay.inject(Path::broadcast, topic + forged(run + 1, 0, 1));
    query.relay.inject(Path::to_node, forged(run, 1'000'000, 1));
    // The answer comes after those frames.
    CHECK(query.node.status(patience).broker.run == run);

    cluster.announce("cube", "real");
    REQUIRE(heard.awaits("cube update real"));
    CHECK(heard.text() == "cube update real");
}

TEST_CASE("an ack from another run, session or node moves no cursor") {
    std::function<void(detail::NodeMessage&)> spoil;
    SUBCASE("run") {
        spoil = [](detail::NodeMessage& message) { ++message.run; };
    }
    SUBCASE("session") {
        spoil = [](detail::NodeMessage& message) { ++message.session; };
    }
    SUBCASE("secret") {
        spoil = [](detail::NodeMessage& message) { message.secret = message.secret.value() + 1; };
    }
    Transcript heard;
    Cluster cluster;
    const Relayed query = cluster.join_through_relay({.name = "query"});
    const Subscription subscription = heard.follow(query.node, "cube");
    const auto is_rejoin = [](Frame& frame) { return frame.broker_says<detail::Rejoin>() != nullptr; };
    query.relay.lose([spoil, is_rejoin](Frame& frame) {
        const auto* ack = frame.node_says<detail::Ack>();
        if (ack == nullptr) return is_rejoin(frame);
        if (ack->entities.empty() || ack->entities.front().applied == 0) return true;
        spoil(*frame.from_node);
        frame.encode_again();
        return false;
    });
    cluster.announce("cube", "k");
    REQUIRE(eventually([&] { return query.relay.count(is_rejoin) > 0; }));
    CHECK(cluster.status_of("query").lag_events == 1);
}

}  // namespace
}  // namespace wipecast::test
