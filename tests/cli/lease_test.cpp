#include <csignal>

#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"

namespace wipecast::test {
namespace {

/// Such as "2 applied, query-3 fenced".
std::string receipt_of_an_event(const BrokerProcess& broker) {
    const Outcome outcome = run(cli(broker, {"announce", "cube", "update", "k", "--json"}));
    REQUIRE(outcome.exit_code == 0);
    const Json receipt = Json::parse(outcome.out);
    std::string text = receipt.at("applied").dump() + " applied";
    for (const Json& straggler : receipt.at("stragglers")) {
        text += ", " + straggler.at("node").get<std::string>() + ' ' + straggler.at("outcome").get<std::string>();
    }
    return text;
}

/// Whether the last change of freshness that it printed was to `fresh`.
bool last_said_fresh(const Process& listener, bool fresh) {
    const std::string out = listener.out();
    const std::string change = R"({"type":"fresh","fresh":)";
    const std::size_t last = out.rfind(change);
    return last != std::string::npos && out.substr(last + change.size()).starts_with(fresh ? "true" : "false");
}

}  // namespace

TEST_CASE("a frozen listener is named as fenced and later no longer waited for, and one that exits delays nobody") {
    const BrokerProcess broker;
    const JsonListener staying(broker, {"cube"});
    JsonListener leaving(broker, {"cube"});
    JsonListener frozen(broker, {"cube", "--name", "frozen"});
    REQUIRE(receipt_of_an_event(broker) == "3 applied");

    frozen.signal(SIGSTOP);
    CHECK(receipt_of_an_event(broker) == "2 applied, frozen fenced");
    REQUIRE(eventually([&] { return has(run(cli(broker, {"status", "--check"})).err, "frozen is lost"); }));
    CHECK(receipt_of_an_event(broker) == "2 applied");

    leaving.signal(SIGTERM);
    REQUIRE(leaving.wait().exit_code == 0);
    CHECK(receipt_of_an_event(broker) == "1 applied");

    frozen.signal(SIGCONT);
    frozen.wait_for_out(R"("sequence":4)");
    CHECK(eventually([&] { return last_said_fresh(frozen, true); }));
}

TEST_CASE("every node says that it is not fresh while the broker is frozen or dead, and recovers by itself") {
    BrokerProcess broker;
    const JsonListener named(broker, {"cube"});
    const JsonListener of_everything(broker, {});
    const auto all_say_fresh = [&](bool fresh) {
        return eventually([&] { return last_said_fresh(named, fresh) && last_said_fresh(of_everything, fresh); });
    };

    broker.process().signal(SIGSTOP);
    CHECK(all_say_fresh(false));
    broker.process().signal(SIGCONT);
    CHECK(all_say_fresh(true));
    CHECK_FALSE(has(named.out(), R"("type":"reset")"));

    broker.kill();
    CHECK(all_say_fresh(false));
    broker.start();
    CHECK(all_say_fresh(true));
}

}  // namespace wipecast::test
