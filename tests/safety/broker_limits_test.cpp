// The limits as a client meets them that does not keep to them itself.

#include <wipecast/limits.hpp>

#include "tests/safety/checks.hpp"
#include "tests/safety/raw_peer.hpp"
#include "tests/support/broker_process.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("the broker refuses a name, entity or key beyond its limit, and takes one at it") {
    const BrokerProcess broker({.lease = "1m"});
    RawPeer peer({.broker = broker.endpoint()});
    check_holds(peer.hello(1, std::string(256, 'n')), "255");
    REQUIRE(peer.hello(1, std::string(255, 'n')).empty());
    std::uint64_t id = 0;
    const auto refusal_of = [&](const std::string& entity, const std::string& key) {
        ++id;
        peer.send(detail::Announce{id, {raw_update(id, entity, key)}});
        return peer.await<detail::Refused>().reason;
    };
    check_holds(refusal_of(std::string(256, 'e'), "k"), "255");
    check_holds(refusal_of("", "k"), "entity");
    check_holds(refusal_of("cu\nbe", "k"), "control");
    check_holds(refusal_of("cube", std::string(8193, 'k')), "8192");
    check_holds(refusal_of("cube", std::string("a\0b", 3)), "NUL");
    check_holds(peer.subscribe(std::string(256, 'e')).refusal, "255");
    ++id;
    peer.send(detail::Announce{id, {raw_update(id, std::string(255, 'e'), std::string(8192, 'k'))}});
    CHECK(peer.await<detail::Accepted>().through == id);
}

TEST_CASE("the broker holds a node to 4,096 entities and the built-in ones") {
    const BrokerProcess broker({.lease = "1m"});
    RawPeer peer({.broker = broker.endpoint()});
    REQUIRE(peer.hello(1).empty());
    std::size_t taken = 0;
    std::string refusal;
    for (std::uint64_t number = 1; number <= 5; ++number) {
        detail::Subscribe request{.request = number};
        if (number == 1) {
            for (const std::string_view name : built_in::entities) request.add.push_back({std::string(name)});
        }
        while (request.add.size() < 1000) request.add.push_back({std::to_string((number * 1000) + request.add.size())});
        peer.send(request);
        const auto answer = peer.await<detail::Subscribed>();
        taken += answer.starts.size();
        refusal = answer.refusal;
    }
    CHECK(taken == limits::max_entities_per_node + built_in::entities.size());
    check_holds(refusal, "4096 entities a node");
}

TEST_CASE("a broker at its limit of nodes rejects the next, until one leaves") {
    const BrokerProcess broker({.lease = "1m", .flags = {"--max-nodes", "2"}});
    RawPeer peer({.broker = broker.endpoint()});
    REQUIRE(peer.hello(1).empty());
    REQUIRE(peer.hello(2).empty());
    check_holds(peer.hello(3), "limit of 2 nodes");
    CHECK(peer.hello(2).empty());
    peer.send(detail::Goodbye{});
    CHECK(peer.hello(3).empty());
}

TEST_CASE("the broker keeps the latest 1,000 failures") {
    const BrokerProcess broker({.lease = "1m", .flags = {"--retry-limit", "1", "--ack-timeout", "1m"}});
    RawPeer peer({.broker = broker.endpoint()});
    REQUIRE(peer.hello(1).empty());
    peer.subscribe("cube");
    for (std::uint64_t number = 1; number <= 1010; ++number) {
        peer.send(detail::Announce{number, {raw_update(number, "cube", "k")}});
        peer.await<detail::Accepted>();
        peer.send(detail::Ack{number, {{.entity = "cube", .received = number, .applied = number - 1, .throws = 1}}});
        peer.await<detail::ResetOrder>();
    }
    const std::vector<Failure> failures = Broadcaster({.broker = broker.endpoint()}).failures(patience);
    REQUIRE(failures.size() == 1000);
    CHECK(failures.front().sequence == 11);
    CHECK(failures.back().sequence == 1010);
}

TEST_CASE("the broker lists the latest 1,000 lost nodes") {
    const BrokerProcess broker({.lease = "500ms"});
    RawPeer peer({.broker = broker.endpoint()});
    for (std::uint64_t secret = 1; secret <= 1010; ++secret) {
        REQUIRE(peer.hello(secret).empty());
        peer.subscribe("cube");
    }
    const Broadcaster asker({.broker = broker.endpoint()});
    REQUIRE(eventually([&] { return asker.status(patience).nodes.empty(); }));
    const std::vector<LostNode> lost = asker.status(patience).lost;
    REQUIRE(lost.size() == 1000);
    CHECK(lost.front().id == 11);
}

}  // namespace
}  // namespace wipecast::test
