#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

void announce_rows(const BrokerProcess& broker, const std::string& rows) {
    REQUIRE(run(cli(broker, {"announce", "-", "--wait", "accepted"}, rows)).exit_code == 0);
}

Json nodes_of(const BrokerProcess& broker) {
    return Json::parse(run(cli(broker, {"status", "--json"})).out).at("nodes");
}

}  // namespace

TEST_CASE("listen prints ready, then the events of its entities and the built-in ones") {
    const BrokerProcess broker;
    JsonListener named(broker, {"cube", "--count", "2"});
    JsonListener every(broker, {"--count", "3"});
    announce_rows(broker, "cube_desc,update,other\n");
    announce_rows(broker, "cube,create,sales\n");
    named.wait_for_out("sales");
    announce_rows(broker, "project_acl,update,finance\n");

    const Outcome outcome = named.wait();
    CHECK(outcome.exit_code == 0);
    std::vector<Json> heard = json_lines(outcome.out);
    REQUIRE(heard.size() == 3);
    CHECK(heard[1].at("origin") != "");
    heard[1].erase("origin");
    CHECK(heard[1] == Json::parse(R"({"type":"event","entity":"cube","action":"create","key":"sales","sequence":1})"));
    CHECK(heard[2].at("entity") == "project_acl");
    CHECK(keys_heard(every.wait().out).size() == 3);
}

TEST_CASE("--count stops at exactly that event, and the node leaves the roster") {
    const BrokerProcess broker;
    JsonListener listener(broker, {"cube", "--count", "3"});
    announce_rows(broker, csv_rows(1000));
    CHECK(keys_heard(listener.wait().out) == Words{"k0", "k1", "k2"});
    CHECK(eventually([&] { return nodes_of(broker).empty(); }));
    CHECK(run(cli(broker, {"status", "--check"})).exit_code == 0);
}

TEST_CASE("listen waits for its broker, and says when it stops and starts being fresh") {
    BrokerProcess broker({.start = false});
    Process listener(cli(broker, {"listen", "cube", "--json"}));
    listener.wait_for_err(broker.endpoint());
    CHECK(listener.out().empty());
    broker.start();
    listener.wait_for_out("ready");
    CHECK(lines(listener.out()).front() == R"({"type":"ready"})");

    broker.kill();
    listener.wait_for_out(R"({"type":"fresh","fresh":false,"reason":")");
    broker.start();
    listener.wait_for_out(R"({"type":"reset",)");
    listener.wait_for_out(R"({"type":"fresh","fresh":true})");
}

TEST_CASE("listen tells a person once that it is not fresh, and once that it is again") {
    BrokerProcess broker;
    Process listener(cli(broker, {"listen", "cube"}));
    listener.wait_for_err("ready");
    broker.kill();
    listener.wait_for_err("not fresh: ");
    broker.start();
    listener.wait_for_err("fresh again");
    listener.signal(SIGTERM);
    const std::string notes = listener.wait().err;
    const std::string first_spell = notes.substr(0, notes.find("fresh again"));
    CHECK(first_spell.find("not fresh: ") == first_spell.rfind("not fresh: "));
}

TEST_CASE("SIGINT and SIGTERM end listen cleanly, with or without a broker") {
    const BrokerProcess broker;
    for (const int signal : {SIGINT, SIGTERM}) {
        JsonListener listener(broker, {"cube"});
        listener.signal(signal);
        const Outcome outcome = listener.wait();
        CHECK(outcome.exit_code == 0);
        CHECK(outcome.out == "{\"type\":\"ready\"}\n");
    }
    CHECK(eventually([&] { return nodes_of(broker).empty(); }));
    CHECK(run(cli(broker, {"status", "--check"})).exit_code == 0);

    const ReservedPort nobody;
    Process waiting(cli(nobody.endpoint(), {"listen"}));
    waiting.wait_for_err(nobody.endpoint());
    waiting.signal(SIGTERM);
    CHECK(waiting.wait().exit_code == 0);
}

TEST_CASE("listen ends when the reader of its output goes, and fails when the disk is full") {
    const BrokerProcess broker;
    const Outcome piped =
        run(in_shell(R"({ "$@"; echo "exit $?" >&2; } | head -n 1)", cli(broker, {"listen", "--json"})));
    CHECK(piped.out == "{\"type\":\"ready\"}\n");
    CHECK(piped.err == "exit 0\n");

    const Outcome full = run(in_shell(R"(exec "$@" >/dev/full)", cli(broker, {"listen", "--json"})));
    CHECK(full.exit_code == 1);
    CHECK(has(full.err, "cannot write to standard output"));
}

TEST_CASE("a reader that has stalled holds the node back, but does not keep it from stopping") {
    const BrokerProcess broker;
    TempDirectory directory;
    Command command = in_shell(R"(mkfifo pipe && exec "$@" 1<>pipe)", cli(broker, {"listen", "cube"}));
    command.directory = directory.path();
    Process listener(command);
    listener.wait_for_err("ready");
    announce_rows(broker, csv_rows(20'000));
    CHECK(eventually([&] { return nodes_of(broker).at(0).at("fresh") == false; }));
    listener.signal(SIGTERM);
    CHECK(listener.wait().exit_code == 0);
}

TEST_CASE("--exec gets its values in the environment, where the shell does not run them") {
    const BrokerProcess broker;
    TempDirectory directory;
    Command command = cli(
        broker,
        {"listen", "--json", "--exec",
         R"(printf '%s|' "$WIPECAST_TYPE" "$WIPECAST_ENTITY" "$WIPECAST_ACTION" "$WIPECAST_KEY" >>log; echo chatter)"});
    command.directory = directory.path();
    command.env.emplace_back("WIPECAST_KEY=inherited");
    Process listener(command);
    listener.wait_for_out("ready");

    const std::string key = "$(touch ran)`touch ran`'; touch ran; '\"\n*";
    REQUIRE(run(cli(broker, {"announce", "a;touch ran", "drop", key, "--wait", "accepted"})).exit_code == 0);
    REQUIRE(run(cli(broker, {"reset", "a;touch ran"})).exit_code == 0);
    listener.wait_for_out(R"("type":"reset")");
    CHECK(directory.read("log") == "event|a;touch ran|drop|" + key + "|reset|a;touch ran|||");
    CHECK(run({.args = {"ls"}, .directory = directory.path()}).out == "log\n");
    CHECK(keys_heard(listener.out()) == Words{key});
    listener.wait_for_err("chatter");
}

TEST_CASE("a command that fails is run three times, recorded as a failure, and then run for a reset") {
    const BrokerProcess broker({.lease = "3s", .flags = {"--ack-timeout", "100ms"}});
    const Outcome none = run(cli(broker, {"failures", "--json"}));
    CHECK(none.exit_code == 0);
    CHECK(none.out.empty());

    TempDirectory directory;
    JsonListener listener(
        broker, {"cube", "--name", "edge-1", "--exec",
                 "echo $WIPECAST_TYPE >>" + directory.file("log") + "; [ $WIPECAST_TYPE = reset ] || exit 7"});
    announce_rows(broker, "cube,update,sales\n");
    listener.wait_for_out(R"("type":"reset")");
    CHECK(directory.read("log") == "event\nevent\nevent\nreset\n");
    CHECK(keys_heard(listener.out()).empty());

    const std::vector<Json> failures = json_lines(run(cli(broker, {"failures", "--json"})).out);
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].at("node") == "edge-1");
    CHECK(failures[0].at("entity") == "cube");
    CHECK(failures[0].at("key") == "sales");
    CHECK(failures[0].at("attempts") == 3);
    CHECK(has(failures[0].at("reason").get<std::string>(), "exited with status 7"));
    CHECK(failures[0].at("time").get<std::string>().size() == std::string_view("2024-05-17T12:03:22.120Z").size());
    CHECK(has(run(cli(broker, {"failures"})).out, "  edge-1  cube    sales         3  "));
}

TEST_CASE("a command that hangs is ended when listen is told to stop") {
    const BrokerProcess broker;
    // The sleep shares our pipes, so the wait ends only when it has gone too.
    JsonListener listener(broker, {"cube", "--exec", "echo begun; sleep 100; true"});
    announce_rows(broker, csv_rows(5));
    listener.wait_for_err("begun");
    listener.signal(SIGTERM);
    const Outcome outcome = listener.wait();
    CHECK(outcome.exit_code == 0);
    CHECK(keys_heard(outcome.out).empty());
}

}  // namespace wipecast::test
