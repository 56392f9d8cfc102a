#include <atomic>
#include <csignal>

#include <doctest/doctest.h>

#include "tests/faults/listener_process.hpp"
#include "tests/faults/roster.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/bulk.hpp"
#include "tests/support/proxy.hpp"

namespace wipecast::test {
namespace {

void check_complete(ListenerProcess& listener, std::size_t events) {
    CHECK(listener.wait_for_events(events));
    CHECK(listener.events() == events);
    CHECK(listener.resets() == 0);
    CHECK(listener.violation() == "");
}

}  // namespace

TEST_CASE("100,000 events reach three listeners in order, and a stopped one holds up nobody and then catches up") {
    const std::vector<std::string> entities = numbered_entities(10);
    const BrokerProcess broker;
    ListenerProcess first(broker.endpoint(), "first", entities);
    ListenerProcess second(broker.endpoint(), "second", entities);
    ListenerProcess of_everything(broker.endpoint(), "of-everything");
    ListenerProcess stopped(broker.endpoint(), "stopped", entities);
    for (ListenerProcess* listener : {&first, &second, &of_everything, &stopped}) listener->wait_until_ready();

    stopped.process().signal(SIGSTOP);
    announce_numbered(broker.endpoint(), entities, 1, bulk(10'000));
    for (ListenerProcess* listener : {&first, &second, &of_everything}) check_complete(*listener, bulk(100'000));

    const Roster roster(broker.endpoint());
    REQUIRE(eventually([&] { return roster.lost("stopped"); }));
    stopped.process().signal(SIGCONT);
    check_complete(stopped, bulk(100'000));
    CHECK(eventually([&] { return roster.caught_up("stopped"); }));
}

TEST_CASE("a stopped listener is reset if the log no longer holds what it missed") {
    const std::vector<std::string> entities = numbered_entities(10);
    const BrokerProcess broker({.flags = {"--retain", "64KiB"}});
    Proxy events(broker.events_endpoint());
    std::vector<std::string> arguments = entities;
    arguments.insert(arguments.end(), {"--events", events.endpoint()});
    ListenerProcess stopped(broker.endpoint(), "stopped", arguments);
    stopped.wait_until_ready();

    // Socket buffers must keep nothing for it, neither a broadcast nor a retransmission.
    stopped.process().signal(SIGSTOP);
    events.swallow_open();
    const Roster roster(broker.endpoint());
    REQUIRE(eventually([&] { return roster.lost("stopped"); }));
    announce_numbered(broker.endpoint(), entities, 1, 2'000);
    // However those were batched, none of them stays in the log.
    announce_numbered(broker.endpoint(), {"filler"}, 1, 40'000);
    stopped.process().signal(SIGCONT);

    for (const std::string& entity : entities) REQUIRE(stopped.wait_for_reset(entity));
    REQUIRE(eventually([&] { return roster.caught_up("stopped"); }));
    announce_numbered(broker.endpoint(), entities, 2'001, 2'001);
    CHECK(stopped.wait_for_events(10));
    CHECK(stopped.events() == 10);
    CHECK(stopped.violation() == "");
}

TEST_CASE("after a memory broker is killed and restarted, every node is reset and delivery goes on") {
    BrokerProcess broker;
    ListenerProcess first(broker.endpoint(), "first", {"cube"});
    ListenerProcess second(broker.endpoint(), "second", {"cube"});
    ListenerProcess of_everything(broker.endpoint(), "of-everything");
    const auto listeners = {&first, &second, &of_everything};
    for (ListenerProcess* listener : listeners) listener->wait_until_ready();
    Broadcaster writer({.broker = broker.endpoint(), .name = "writer"});
    REQUIRE(writer.announce("cube", Action::update, "key-1").wait_accepted(patience).accepted());
    for (ListenerProcess* listener : listeners) check_complete(*listener, 1);

    broker.restart();
    for (ListenerProcess* listener : listeners) REQUIRE(listener->wait_for_reset("cube"));

    // The new history numbers from 1 again, and that must not pass for a duplicate.
    writer.announce("cube", Action::update, "key-1");
    CHECK(writer.announce("cube", Action::update, "key-2").wait(patience).settled());
    for (ListenerProcess* listener : listeners) {
        CHECK(listener->wait_for_events(3));
        CHECK(listener->events() == 3);
        CHECK(listener->violation() == "");
    }
}

TEST_CASE("nodes may start before their broker, and what they announced meanwhile is accepted") {
    BrokerProcess broker({.start = false});
    ListenerProcess listener(broker.endpoint(), "early", {"cube"});
    Broadcaster writer({.broker = broker.endpoint(), .name = "writer"});
    const Ticket ticket = writer.announce("table", Action::create, "orders");
    // A subscription that returns unconfirmed takes a second, by which time the listener has been dialling too.
    std::atomic<int> resets = 0;
    const Subscription cubes = writer.on("cube", [](const Event&) {}, [&](const Reset&) { ++resets; });
    CHECK_FALSE(cubes.fresh());
    CHECK(ticket.receipt().state == Receipt::State::queued);

    broker.start();
    CHECK(ticket.wait_accepted(patience).accepted());
    CHECK(writer.wait_fresh(patience));
    CHECK(resets > 0);
    listener.wait_until_ready();
    announce_numbered(broker.endpoint(), {"cube"}, 1, 10);
    CHECK(listener.wait_for_events(10));
    CHECK(listener.violation() == "");
}

TEST_CASE("a node whose connections break dials again and gets what it missed, in order") {
    const BrokerProcess broker;
    Proxy control(broker.endpoint());
    Proxy events(broker.events_endpoint());
    ListenerProcess listener(control.endpoint(), "far", {"--events", events.endpoint(), "cube"});
    listener.wait_until_ready();
    announce_numbered(broker.endpoint(), {"cube"}, 1, 10);
    check_complete(listener, 10);
    const std::size_t events_connections = events.connections();

    SUBCASE("both stay open but go silent") {
        control.swallow_open();
        events.swallow_open();
    }
    SUBCASE("the events connection alone goes silent") { events.swallow_open(); }
    SUBCASE("both are closed, and refused for a while") {
        control.refuse();
        events.refuse();
    }
    announce_numbered(broker.endpoint(), {"cube"}, 11, 110);
    control.heal();
    events.heal();
    check_complete(listener, 110);
    REQUIRE(eventually([&] { return events.connections() > events_connections; }));

    // Retransmissions alone could have brought all that. A busy machine may cause one more, but a dead events
    // connection would cause one for every event, so three in a row without any show that it works again.
    const Roster roster(broker.endpoint());
    Broadcaster writer({.broker = broker.endpoint(), .name = "writer"});
    std::size_t announced = 110;
    const auto arrives_at_first_attempt = [&] {
        const NodeStatus before = roster.node("far");
        const Ticket ticket = writer.announce("cube", Action::update, "key-" + std::to_string(++announced));
        return ticket.wait(patience).applied == 1 && roster.node("far").retransmissions == before.retransmissions;
    };
    int in_a_row = 0;
    CHECK(eventually([&] {
        in_a_row = arrives_at_first_attempt() ? in_a_row + 1 : 0;
        return in_a_row == 3;
    }));
    check_complete(listener, announced);
}

}  // namespace wipecast::test
