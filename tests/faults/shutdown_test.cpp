#include <csignal>

#include <doctest/doctest.h>

#include "tests/faults/listener_process.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/bulk.hpp"
#include "tests/support/proxy.hpp"

namespace wipecast::test {

TEST_CASE("10,000 events announced just before main returns all arrive") {
    constexpr std::size_t events = bulk(10'000);
    const BrokerProcess broker;
    ListenerProcess listener(broker.endpoint(), "reader", {"cube"});
    listener.wait_until_ready();

    Command command{{WIPECAST_EXITING_NODE, broker.endpoint(), std::to_string(events), "20s"}};
    SUBCASE("from a node of its own") {}
    SUBCASE("from the shared instance") { command.args.emplace_back("instance"); }
    CHECK(run(command).exit_code == 0);

    CHECK(listener.wait_for_events(events));
    CHECK(listener.events() == events);
    CHECK(listener.resets() == 0);
    CHECK(listener.violation() == "");
}

TEST_CASE("with all traffic swallowed a program still exits after the drain time, and close counts the unsent") {
    const BrokerProcess broker;
    Proxy proxy(broker.endpoint());
    Command command{.args = {WIPECAST_EXITING_NODE, proxy.endpoint(), "100", "100ms", "pause"},
                    .keep_input_open = true};
    SUBCASE("a node of its own, destroyed") {}
    SUBCASE("a node of its own, closed") { command.args.emplace_back("close"); }
    SUBCASE("the shared instance, left to the exit") { command.args.emplace_back("instance"); }
    SUBCASE("the shared instance, closed") { command.args.insert(command.args.end(), {"instance", "close"}); }
    Process node(command);
    node.wait_for_out("connected");

    proxy.swallow_all();
    node.close_input();
    const Outcome outcome = node.wait(std::chrono::seconds(10));
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out == (command.args.back() == "close" ? "connected\n100 unsent\n" : "connected\n"));
    CHECK(outcome.err == "");
}

TEST_CASE("SIGINT and SIGTERM stop a broker cleanly, even with a frozen node, and free its addresses") {
    BrokerProcess broker;
    ListenerProcess frozen(broker.endpoint(), "frozen", {"cube"});
    frozen.wait_until_ready();
    frozen.process().signal(SIGSTOP);

    for (const int signal : {SIGINT, SIGTERM}) {
        CAPTURE(signal);
        announce_numbered(broker.endpoint(), {"cube"}, 1, 100);
        const Outcome outcome = broker.stop(signal);
        CHECK(outcome.exit_code == 0);
        CHECK(outcome.out == "");
        CHECK_NOTHROW(broker.start());
    }
}

}  // namespace wipecast::test
