#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"

namespace wipecast::test {

TEST_CASE("status lists the subscribers, and --check fails for a frozen node but not for an observer") {
    const BrokerProcess broker;
    CHECK(has(run(cli(broker, {"status"})).out, "no node listens"));
    JsonListener node(broker, {"user", "cube", "--name", "query-1"});
    const JsonListener observer(broker, {"--observe", "--name", "tap"});

    const Outcome healthy = run(cli(broker, {"status", "--check", "--json"}));
    CHECK(healthy.exit_code == 0);
    const Json status = Json::parse(healthy.out);
    REQUIRE(status.at("nodes").size() == 2);
    const Json& first = status.at("nodes").at(0);
    CHECK(first.at("name") == "query-1");
    CHECK(first.at("entities") == Json::array({"cube", "user"}));
    CHECK(first.at("fresh") == true);
    CHECK(first.at("lag_events") == 0);
    CHECK(first.at("retransmissions") == 0);
    CHECK(first.at("id").get<std::string>().size() == 16);
    CHECK(status.at("nodes").at(1).at("observer") == true);
    CHECK(status.at("nodes").at(1).at("every_entity") == true);
    CHECK(status.at("lost") == Json::array());
    CHECK(status.at("broker").at("lease_ms") == 1000);

    node.signal(SIGSTOP);
    Outcome ailing;
    const auto check_says = [&](std::string_view text) {
        ailing = run(cli(broker, {"status", "--check", "--json"}));
        return has(ailing.err, text);
    };
    REQUIRE(eventually([&] { return check_says("--check: query-1 is "); }));
    CHECK(ailing.exit_code == 3);
    REQUIRE(eventually([&] { return check_says("query-1 is lost"); }));
    CHECK(ailing.exit_code == 3);
    CHECK(Json::parse(ailing.out).at("lost").at(0).at("id") == first.at("id"));
    CHECK(run(cli(broker, {"status"})).exit_code == 0);
}

TEST_CASE("table columns line up when names hold wide or accented letters") {
    const BrokerProcess broker;
    const JsonListener accented(broker, {"cube", "--name", "größe"});
    const JsonListener wide(broker, {"cube", "--name", "東京都庁"});
    const std::string host = Json::parse(run(cli(broker, {"status", "--json"})).out).at("nodes").at(0).at("host");
    const std::string table = run(cli(broker, {"status"})).out;
    CAPTURE(table);
    CHECK(has(table, "\nNODE      HOST"));
    CHECK(has(table, "\ngröße     " + host));
    CHECK(has(table, "\n東京都庁  " + host));
}

}  // namespace wipecast::test
