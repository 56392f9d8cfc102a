#include <atomic>
#include <memory>
#include <stdexcept>
#include <string>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/inproc/gate.hpp"

namespace wipecast::test {
namespace {

ReceiptHandler receipt_writer(Transcript& done) {
    return [&done](const Receipt& receipt) { done.add(summary(receipt)); };
}

TEST_CASE("on_done gets the settled receipt once, and at once if it is final already") {
    Transcript done;
    Transcript heard;
    Cluster cluster({.lease = short_lease});
    const Subscription subscription = heard.follow(cluster.join({.name = "query"}), "cube");
    const Ticket ticket = cluster.announce("cube", "k");
    ticket.on_done(receipt_writer(done));
    ticket.on_done(receipt_writer(done));
    REQUIRE(done.awaits("1 applied", 2));
    ticket.on_done(receipt_writer(done));
    CHECK(done.count("1 applied") == 3);
    cluster.writer().close();
    CHECK(done.lines().size() == 3);
}

TEST_CASE("on_done of a ticket for nothing says closed, and an empty callback is refused") {
    Transcript done;
    Ticket().on_done(receipt_writer(done));
    CHECK(done.text() == "closed");
    CHECK_NOTHROW(Ticket().on_done([](const Receipt&) { throw std::runtime_error("no"); }));
    CHECK_THROWS_AS(Ticket().on_done(nullptr), InvalidInput);
}

TEST_CASE("no on_done callback is dropped, however many there are and however often the outbox collapses") {
    constexpr int count = 10'000;
    std::atomic<int> settled = 0;
    std::atomic<int> closed = 0;
    Cluster cluster({.lease = 300ms});
    cluster.stop_broker();
    Broadcaster node(cluster.options({.outbox_events = 64}));
    for (int number = 0; number < count; ++number) {
        node.announce("e" + std::to_string(number % 40), Action::update, "k").on_done([&](const Receipt& receipt) {
            ++(receipt.settled() ? settled : closed);
        });
    }
    SUBCASE("the broker comes") {
        cluster.start_broker();
        CHECK(eventually([&] { return settled == count; }));
    }
    SUBCASE("the node closes") {
        node.close(0ms);
        CHECK(closed == count);
    }
    node.close(0ms);
    CHECK(settled + closed == count);
}

TEST_CASE("on_done does not wait for a listener, and the node does not wait for on_done") {
    Gate listener;
    Gate callback;
    Cluster cluster({.lease = short_lease});
    Broadcaster& node = cluster.join({.name = "query"});
    const Subscription stuck = node.on("cube", [&](const Event&) { listener.pass(); }, [](const Reset&) {});
    node.announce("cube", Action::update, "k");
    REQUIRE(listener.awaits_arrival());
    // The broker's first lease keeps this from being final already.
    node.announce("table", Action::update, "k").on_done([&](const Receipt&) { callback.pass(); });
    CHECK(callback.awaits_arrival());
    listener.open();
    CHECK(node.announce("cube", Action::update, "k").wait(patience).settled());
    callback.open();
}

TEST_CASE("an on_done callback that throws is reported, and the others still run") {
    Transcript told;
    Transcript done;
    Cluster cluster;
    Broadcaster& node = cluster.join({.on_diagnostic = [&](const Diagnostic& note) { told.add(note.message); }});
    const Ticket ticket = node.announce("cube", Action::update, "k");
    ticket.on_done([](const Receipt&) { throw std::runtime_error("disk on fire"); });
    ticket.on_done(receipt_writer(done));
    node.close();
    CHECK(done.text() == "closed");
    CHECK(told.count("the on_done callback of a ticket threw: disk on fire") == 1);
}

TEST_CASE("an on_done callback may destroy its node") {
    Transcript done;
    Cluster cluster({.lease = 300ms});
    cluster.stop_broker();
    auto node = std::make_unique<Broadcaster>(cluster.options());
    node->announce("cube", Action::update, "k").on_done([&](const Receipt& receipt) {
        node.reset();
        done.add(summary(receipt));
    });
    cluster.start_broker();
    CHECK(done.awaits("0 applied"));
}

}  // namespace
}  // namespace wipecast::test
