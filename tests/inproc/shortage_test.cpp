// A node's whole life is run once for each allocation that it makes, with that one failing.

#include "tests/inproc/shortage.hpp"

#include <atomic>
#include <climits>
#include <memory>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <wipecast/limits.hpp>

#include "node/core/node_core.hpp"
#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

/// Keeps a copy of one number, as a listener with its own state does.
struct Copier : Listener {
    void on_entity_change(Broadcaster& /*node*/, const Event& /*event*/) override { copy = original.load(); }
    void on_reset(Broadcaster& /*node*/, const Reset& /*reset*/) override { copy = original.load(); }
    void on_clear_all(Broadcaster& /*node*/) override { ++cleared; }

    std::atomic<int> original = 0;
    std::atomic<int> copy = 0;
    std::atomic<int> cleared = 0;
};

void live_once(Cluster& cluster) {
    const std::string entity = "cube";
    Transcript sent;
    const std::string outgoing = "from " + entity;
    const Subscription witness = sent.follow(cluster.writer(), outgoing);
    const std::vector<std::string> entities{entity};
    const auto copier = std::make_shared<Copier>();
    std::atomic<int> done = 0;
    std::atomic<bool> said_fresh = false;
    Broadcaster node(cluster.options({.on_freshness = [&](const Freshness& now) { said_fresh = now.fresh; }}));

    Subscription every;
    Shortage::run([&] { node.register_listener(copier, entities); });
    Shortage::run([&] { every = node.watch({}, [](const Event&) {}, [](const Reset&) {}, no_wait); });
    REQUIRE(node.wait_fresh(patience));
    for (const char* key : {"1", "2"}) {
        Ticket ticket;
        Shortage::run([&] { ticket = node.announce(outgoing, Action::update, key); });
        Shortage::run([&] { ticket.on_done([&](const Receipt& receipt) { done += receipt.settled() ? 1 : 100; }); });
    }
    Shortage::run([&] { every.cancel(); });

    copier->original = 1;
    REQUIRE(cluster.announce(entity, "a key too long for a short string").wait(patience).settled());
    if (node.fresh(entity)) REQUIRE(copier->copy == 1);
    REQUIRE(node.wait_fresh(patience));
    REQUIRE(copier->copy == 1);
    REQUIRE(eventually([&] { return done >= 2 && said_fresh; }));
    REQUIRE(sent.awaits(outgoing + " update 2"));
    REQUIRE(sent.text() == numbered_updates(outgoing, 1, 2));

    Shortage::run([&] { node.notify_clear_all(); });
    REQUIRE(copier->cleared > 0);
    Shortage::run([&] { node.close(); });
    REQUIRE(done == 2);
    REQUIRE_FALSE(node.fresh(entity));
}

TEST_CASE("whichever allocation fails, a node loses no announcement, is never fresh wrongly, and recovers") {
    const char* thread = nullptr;
    SUBCASE("on the caller's thread") {}
    SUBCASE("on the driver's") { thread = "wipecast-node"; }
    SUBCASE("on the dispatcher's") { thread = "wipecast-listen"; }
    Cluster cluster({.ack_timeout = 20ms, .lease = 300ms});
    REQUIRE(cluster.announce("first", "k").wait(patience).settled());
    long successes = 0;
    for (bool struck = true; struck; ++successes) {
        REQUIRE(successes < 5000);
        CAPTURE(successes);
        // Now and then the recovery fails too.
        const Shortage shortage(thread, successes, successes % 4 == 3 ? 3 : 1);
        live_once(cluster);
        struck = Shortage::struck();
    }
    CHECK(successes > 10);
}

TEST_CASE("a caller with no memory at all can still cancel a subscription and destroy a node, which ends its tickets") {
    std::atomic<int> closed = 0;
    Cluster cluster;
    auto node = std::make_unique<Broadcaster>(cluster.options());
    Subscription subscription = node->on("cube", [](const Event&) {}, [](const Reset&) {});
    node->announce("cube", Action::update, "k").on_done([&](const Receipt& receipt) {
        if (receipt.code == Code::closed) ++closed;
    });
    const Shortage shortage(nullptr, 0, LONG_MAX);
    Shortage::run([&] {
        subscription.cancel();
        node.reset();
    });
    CHECK(Shortage::struck());
    CHECK(closed == 1);
}

TEST_CASE("on_done is called even if there is no memory for the words of its receipt") {
    std::atomic<Code> code = Code::none;
    Cluster cluster;
    const Shortage shortage("wipecast-done", 0, LONG_MAX);
    Broadcaster node(cluster.options());
    node.announce("cube", Action::update, "k").on_done([&](const Receipt& receipt) { code = receipt.code; });
    node.close();
    CHECK(Shortage::struck());
    CHECK(code == Code::closed);
}

TEST_CASE("whichever allocation fails, an outbox that fills blocks and collapses accounts for every announcement") {
    constexpr std::size_t count = 60;
    const std::string key(limits::max_key_bytes, 'k');
    for (long successes = 0;; ++successes) {
        CAPTURE(successes);
        detail::NodeEffects effects;
        detail::NodeCore core({.outbox = {.events = 40, .bytes = 1 << 20}}, effects, detail::long_ago);
        std::vector<detail::Claim> claims(count);
        const Shortage shortage(nullptr, successes, 1);
        for (std::size_t index = 0; index < count; ++index)
            Shortage::run(
                [&] { claims[index] = core.announce(index % 8 == 0 ? "rare" : "usual", {.key = key}).claim; });
        core.begin_closing(detail::long_ago);
        Shortage::run([&] { core.close_if_due(true, detail::long_ago); });
        REQUIRE(core.unsent() == count);
        for (const detail::Claim& claim : claims) REQUIRE(claim.outcome->receipt(claim.index).code == Code::closed);
        if (!Shortage::struck()) break;
    }
}

}  // namespace
}  // namespace wipecast::test
