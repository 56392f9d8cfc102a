#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

TEST_CASE("the program and each command have help with examples, on stdout") {
    const ReservedPort nobody;
    const Outcome overview = run(cli(nobody.endpoint(), {"--help"}));
    CHECK(overview.exit_code == 0);
    CHECK(has(overview.out, "Exit codes"));
    for (const std::string command :
         {"announce", "listen", "forward", "purge", "forget", "relay", "reset", "sync", "status", "failures", "log"}) {
        CAPTURE(command);
        CHECK(has(overview.out, "\n  " + command + " "));
        const Outcome help = run(cli(nobody.endpoint(), {command, "--help"}));
        CHECK(help.exit_code == 0);
        CHECK(has(help.out, "Usage: wipecast " + command));
        CHECK(has(help.out, "Examples:\n  wipecast " + command));
        CHECK(help.err.empty());
    }
}

TEST_CASE("--version prints the version") {
    const ReservedPort nobody;
    const Outcome outcome = run(cli(nobody.endpoint(), {"--version"}));
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out == "wipecast " WIPECAST_EXPECTED_VERSION "\n");
}

TEST_CASE("bad usage is exit code 2 and one line that names the cause") {
    const ReservedPort nobody;
    const std::vector<std::pair<Words, std::string>> mistakes{
        {{}, "no command given"},
        {{"anounce"}, "did you mean announce?"},
        {{"status", "--jsno"}, "did you mean --json?"},
        {{"--frobnicate", "status"}, "unknown flag \"--frobnicate\""},
        {{"status", "cube"}, "unexpected \"cube\""},
        {{"status", "--timeout"}, "--timeout"},
        {{"status", "--timeout", "soon"}, "--timeout: "},
        {{"status", "--timeout", "0s"}, "at least 1ms"},
        {{"status", "--broker", "http://127.0.0.1"}, "http://127.0.0.1"},
        {{"status", "--broker", ""}, "--broker: the value is empty"},
        {{"announce", "cube", "update"}, "ENTITY ACTION KEY"},
        {{"announce", "cube", "update", "two", "words"}, "unexpected \"words\""},
        {{"announce", "cube", "upsert", "k"}, "upsert"},
        {{"announce", "cube", "update", "-k"}, "put -- before"},
        {{"announce", "", "update", "k"}, "entity"},
        {{"announce", "cube", "update", std::string(8193, 'k')}, "8193"},
        {{"announce", "cube", "update", "k", "--file", "f"}, "not both"},
        {{"announce", "--file", "a", "--file", "b"}, "--file is given more than once"},
        {{"announce", "--file", "/no/such/file"}, "/no/such/file"},
        {{"announce", "cube", "update", "k", "--wait", "ever"}, "use accepted or settled"},
        {{"announce", "cube", "update", "k", "--wait", "accepted", "--strict"}, "need a settled receipt"},
        {{"announce", "cube", "update", "k", "--min-nodes", "-1"}, "--min-nodes: \"-1\""},
        {{"listen", "--count", "0"}, "--count: \"0\""},
        {{"listen", "--count", "1e3"}, "--count: \"1e3\""},
        {{"listen", "cu\nbe"}, "control"},
        {{"reset"}, "ENTITY"},
        {{"sync"}, "ENTITY"},
        {{"sync", "cube", ""}, "entity is empty"},
        {{"relay"}, "one URL"},
        {{"relay", "mysql://127.0.0.1/shop"}, "postgresql://USER@HOST"},
        {{"relay", "postgresql://127.0.0.1/a", "postgresql://127.0.0.1/b"}, "one URL"},
        {{"postgresql://app:hush@127.0.0.1/shop"}, "app:****@127.0.0.1"},
        {{"\x1b[2J"}, "\\x1b[2J"},
    };
    for (const auto& mistake : mistakes) {
        const Outcome outcome = run(cli(nobody.endpoint(), mistake.first));
        INFO("expected ", mistake.second, " in ", outcome.err);
        CHECK(outcome.exit_code == 2);
        CHECK(has(outcome.err, mistake.second));
        CHECK(lines(outcome.err).size() == 1);
        CHECK(outcome.out.empty());
    }
}

TEST_CASE("with no broker a command fails and names the address that it tried") {
    const ReservedPort nobody;
    for (Words arguments : {Words{"announce", "cube", "update", "k"}, Words{"announce", "-"}, Words{"reset", "cube"},
                            Words{"sync", "cube"}, Words{"status"}, Words{"failures"}}) {
        arguments.insert(arguments.end(), {"--timeout", "100ms"});
        Command command = cli(nobody.endpoint(), arguments, "cube,update,k\n");
        command.keep_input_open = true;
        const Outcome outcome = run(command);
        INFO(arguments[0], ": ", outcome.err);
        CHECK(outcome.exit_code == 1);
        CHECK(has(outcome.err, nobody.endpoint()));
        CHECK(has(outcome.err, "start wipecast-broker, or name another with --broker"));
        CHECK(outcome.out.empty());
    }
}

TEST_CASE("announce gives up at once on a broker that rejects it, but waits out a broken handshake") {
    const ReservedPort nobody;
    TempDirectory keys;
    const auto keygen = [&](const char* name) { return run(cli(nobody.endpoint(), {"keygen", keys.file(name)})).out; };
    const std::string allowed = keys.write("allow.toml", keygen("broker"));
    keygen("other");
    const BrokerProcess broker({.flags = {"--key-file", keys.file("broker.key"), "--allow", allowed}});
    const auto error_of = [&](Words flags) {
        flags.insert(flags.begin(), {"announce", "cube", "update", "k"});
        const Outcome outcome = run(cli(broker, flags));
        CHECK(outcome.exit_code == 1);
        return outcome.err;
    };
    const std::string key = "--key-file=" + keys.file("other.key");
    CHECK(has(error_of({"--timeout=1h"}), "this node has none; give --key-file and --broker-key"));
    CHECK(has(error_of({"--timeout=1h", key, "--broker-key", keys.file("broker.pub")}), "not on its allow-list\n"));
    CHECK(has(error_of({"--timeout=500ms", key, "--broker-key", keys.file("other.pub")}), "not accepted within 500ms"));
}

TEST_CASE("--broker beats WIPECAST_BROKER, before or after the command") {
    const BrokerProcess broker;
    const ReservedPort nobody;
    CHECK(run(cli(nobody.endpoint(), {"--broker", broker.endpoint(), "status"})).exit_code == 0);
    CHECK(run(cli(nobody.endpoint(), {"status", "--broker=" + broker.endpoint()})).exit_code == 0);
    CHECK(run(cli(broker, {"status", "--broker", nobody.endpoint(), "--timeout", "100ms"})).exit_code == 1);
}

TEST_CASE("a second broker on one address ends with a line that names it, and the first goes on") {
    const BrokerProcess broker;
    const Outcome second = run(broker_command({.listen = broker.endpoint(), .events = broker.events_endpoint()}));
    CAPTURE(second.err);
    CHECK(second.exit_code == 1);
    CHECK(lines(second.err).size() == 1);
    CHECK(has(second.err, "in use"));
    CHECK((has(second.err, broker.endpoint()) || has(second.err, broker.events_endpoint())));
    CHECK(run(cli(broker, {"status"})).exit_code == 0);
}

}  // namespace wipecast::test
