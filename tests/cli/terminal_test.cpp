#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

TEST_CASE("only a terminal gets colour, and not with NO_COLOR or --json") {
    const BrokerProcess broker;
    const JsonListener listener(broker, {"cube"});
    const auto coloured = [&](const Words& arguments, bool terminal, const std::string& no_color) {
        Command command = cli(broker, arguments);
        command.env.push_back("NO_COLOR=" + no_color);
        const Outcome outcome = run(terminal ? in_terminal(command) : command);
        CHECK(has(outcome.out, "cube"));
        return has(outcome.out + outcome.err, "\x1b");
    };
    CHECK(coloured({"status"}, true, ""));
    CHECK_FALSE(coloured({"status"}, false, ""));
    CHECK_FALSE(coloured({"status"}, true, "1"));
    CHECK_FALSE(coloured({"status", "--json"}, true, ""));
}

TEST_CASE("a file that takes a while shows progress on a terminal, and wipes it") {
    const BrokerProcess broker({.lease = "1m"});
    TempDirectory directory;
    const std::string file = directory.write("events.csv", csv_rows(1000));
    const Outcome outcome = run(in_terminal(cli(broker, {"announce", "--file", file, "--timeout", "600ms"})));
    CHECK(outcome.exit_code == 1);
    CHECK(has(outcome.out, "0 of 1,000 events settled (0%)\r\x1b[K"));
}

TEST_CASE("control characters in keys and names never reach the terminal") {
    const BrokerProcess broker({.flags = {"--retry-limit", "1"}});
    const std::string key = "\x1b[2J\r\nforged\x07\x7f\xc2\x9b\xe2\x80\xae";
    const std::string name = "\xe2\x80\xaeotto";
    Process human(cli(broker, {"listen", "cube", "--count", "1"}));
    human.wait_for_err("ready");
    JsonListener json(broker, {"cube", "--count", "1"});
    JsonListener failing(broker, {"cube", "--name", name, "--exec", "[ $WIPECAST_TYPE = reset ]"});
    const Outcome receipt = run(cli(broker, {"announce", "cube", "update", key}));
    failing.wait_for_out(R"("type":"reset")");

    const std::string heard = human.wait().out;
    CHECK(lines(heard).size() == 1);
    CHECK(has(heard, R"(cube update \x1b[2J\r\nforged)"));
    CHECK(keys_heard(json.wait().out) == Words{key});
    const std::string failures = run(cli(broker, {"failures"})).out;
    CHECK(lines(failures).size() == 2);
    CHECK(has(receipt.out, "otto"));

    for (const std::string& text :
         {heard, json.out(), receipt.out, failures, run(cli(broker, {"failures", "--json"})).out,
          run(cli(broker, {"status"})).out, run(cli(broker, {"status", "--json"})).out}) {
        CAPTURE(text);
        CHECK(text.find_first_of("\x1b\r\x07\x7f\xc2\xe2") == std::string::npos);
    }
}

}  // namespace wipecast::test
