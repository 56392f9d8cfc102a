#include <doctest/doctest.h>

#include "tests/cli/cli.hpp"
#include "tests/support/bulk.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {

TEST_CASE("announce waits until the event has settled, and says how many nodes applied it") {
    const BrokerProcess broker;
    JsonListener first(broker, {"cube"});
    JsonListener second(broker, {"cube"});
    const JsonListener observer(broker, {"cube", "--observe"});

    const Outcome outcome = run(cli(broker, {"announce", "cube", "UPDATE", "sales", "--json", "--strict"}));
    CHECK(outcome.exit_code == 0);
    Json receipt = Json::parse(outcome.out);
    CHECK(receipt.erase("elapsed_ms") == 1);
    CHECK(receipt ==
          Json::parse(R"({"events":1,"state":"settled","applied":2,"stragglers":[],"accepted":1,"detailed":true})"));

    const Outcome enough = run(cli(broker, {"announce", "cube", "drop", "sales", "--min-nodes", "2"}));
    CHECK(enough.exit_code == 0);
    CHECK(enough.out.starts_with("settled in "));
    CHECK(enough.out.ends_with(": 2 applied\n"));

    const Outcome too_few = run(cli(broker, {"announce", "cube", "drop", "sales", "--min-nodes", "3"}));
    CHECK(too_few.exit_code == 3);
    CHECK(has(too_few.err, "--min-nodes 3: 2 nodes applied"));

    const Outcome reset = run(cli(broker, {"reset", "cube", "--json"}));
    CHECK(reset.exit_code == 0);
    CHECK(Json::parse(reset.out).at("state") == "settled");
    CHECK(Json::parse(first.wait_for_out(R"("type":"reset")")).at("entity") == "cube");
    CHECK(Json::parse(second.wait_for_out(R"("type":"reset")")).at("entity") == "cube");
}

TEST_CASE("an event that is accepted but not settled in time is a failure that says why, unless acceptance is enough") {
    const BrokerProcess broker({.lease = "1m"});
    const Outcome accepted = run(cli(broker, {"announce", "cube", "update", "k", "--wait", "accepted", "--json"}));
    CHECK(accepted.exit_code == 0);
    CHECK(Json::parse(accepted.out).at("state") == "accepted");

    const Outcome late = run(cli(broker, {"announce", "cube", "update", "k", "--timeout", "1s", "--json"}));
    CAPTURE(late.err);
    CHECK(late.exit_code == 1);
    CHECK(Json::parse(late.out).at("state") == "accepted");
    CHECK(Json::parse(late.out).contains("code"));
    CHECK(has(late.err, "waiting: "));
    CHECK(has(late.err, "not settled within 1s"));
    CHECK(has(late.err, "start"));
}

TEST_CASE("a frozen node is reported once for a whole file, and fails --strict") {
    const BrokerProcess broker({.lease = "2s"});
    TempDirectory directory;
    const std::string file = directory.write("events.csv", csv_rows(500));
    JsonListener frozen(broker, {"cube", "--name", "frozen"});
    const JsonListener healthy(broker, {"cube"});
    frozen.signal(SIGSTOP);

    Process json(cli(broker, {"announce", "--file", file, "--json", "--strict"}));
    Process human(cli(broker, {"announce", "cube", "update", "k"}));
    const Outcome strict = json.wait();
    CHECK(strict.exit_code == 3);
    CHECK(has(strict.err, "--strict: 1 node reset or fenced"));
    const Json receipt = Json::parse(strict.out);
    CHECK(receipt.at("events") == 500);
    CHECK(receipt.at("applied") == 1);
    REQUIRE(receipt.at("stragglers").size() == 1);
    const Json& straggler = receipt.at("stragglers").at(0);
    CHECK(straggler.at("node") == "frozen");
    CHECK(straggler.at("outcome") == "fenced");
    CHECK(straggler.at("events") == 500);
    CHECK(straggler.at("reason") != "");
    CHECK(straggler.at("node_id").get<std::string>().size() == 16);

    const Outcome lenient = human.wait();
    CHECK(lenient.exit_code == 0);
    CHECK(has(lenient.out, ": 1 applied, 1 fenced\n  frozen  fenced  "));
}

TEST_CASE("--strict and --min-nodes do not pass on a receipt that lost its detail") {
    const BrokerProcess broker({.lease = "3s"});
    Proxy proxy(broker.endpoint());
    JsonListener listener(broker, {"cube"});
    Process strict(cli(proxy.endpoint(), {"announce", "cube", "update", "a", "--strict", "--json"}));
    Process counting(cli(proxy.endpoint(), {"announce", "cube", "update", "b", "--min-nodes", "1", "--json"}));
    strict.wait_for_err("start");
    counting.wait_for_err("start");
    proxy.refuse();

    for (Process* announcer : {&strict, &counting}) {
        const Outcome outcome = announcer->wait();
        CAPTURE(outcome.err);
        CHECK(outcome.exit_code == 3);
        CHECK(has(outcome.err, "cannot be checked"));
        CHECK(Json::parse(outcome.out).at("detailed") == false);
        CHECK(Json::parse(outcome.out).at("code") == "receipt_lost");
    }
}

TEST_CASE("an entity that nobody listens to earns a warning with the nearest name") {
    const BrokerProcess broker;
    const JsonListener listener(broker, {"cube", "cube_desc"});
    const JsonListener observer(broker, {"audit", "--observe"});
    const JsonListener observer_of_everything(broker, {"--observe"});
    const auto warning_for = [&](const std::string& entity, const std::string& wait) {
        const Outcome outcome = run(cli(broker, {"announce", entity, "update", "k", "--wait", wait}));
        CHECK(outcome.exit_code == 0);
        const std::size_t start = outcome.err.find("warning: ");
        return start == std::string::npos ? "" : outcome.err.substr(start);
    };
    for (const char* wait : {"accepted", "settled"}) {
        CHECK(warning_for("cbue", wait) == "warning: nobody listens to \"cbue\"; did you mean \"cube\"?\n");
        CHECK(warning_for("CUBE_DESC", wait) ==
              "warning: nobody listens to \"CUBE_DESC\"; did you mean \"cube_desc\"?\n");
        CHECK(warning_for("invoice", wait) == "warning: nobody listens to \"invoice\"\n");
        CHECK(warning_for("cube", wait).empty());
        CHECK(warning_for("audit", wait).empty());
        CHECK(warning_for("project_data", wait).empty());
    }
}

TEST_CASE("a key on the command line arrives exactly, whatever it looks like") {
    const BrokerProcess broker;
    const Words keys{"007", "1e5", "", "[a,b]", "{}", "status", "-5", "-", "a b", "größe", "--json", "++", "--"};
    JsonListener listener(broker, {"[a,b]", "--count", std::to_string(keys.size())});
    for (const std::string& key : keys) {
        Words arguments{"announce", "--wait", "accepted", "[a,b]", "update", key};
        if (key.starts_with("--") || key == "++") arguments.insert(arguments.end() - 1, "--");
        CAPTURE(key);
        REQUIRE(run(cli(broker, arguments)).exit_code == 0);
    }
    CHECK(keys_heard(listener.wait().out) == keys);
}

TEST_CASE("a file larger than the pacing window arrives whole and in order") {
    constexpr int count = bulk(120'000);
    const BrokerProcess broker;
    TempDirectory directory;
    JsonListener listener(broker, {"cube", "--count", std::to_string(count)});
    const Outcome outcome = run(cli(broker, {"announce", "--file", directory.write("events.csv", csv_rows(count))}));
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out.starts_with(std::to_string(count / 1000) + ",000 events settled in "));
    CHECK_FALSE(has(outcome.err, "\r"));

    int next = 0;
    for (const std::string& line : lines(listener.wait().out)) {
        if (has(line, R"("key":"k)" + std::to_string(next) + '"')) ++next;
    }
    CHECK(next == count);
}

TEST_CASE("a long file is held back while nothing settles, and the failure says how far it got") {
    const BrokerProcess broker({.lease = "1m"});
    TempDirectory directory;
    std::string rows;
    for (int i = 0; i < 2000; ++i) rows += "cube,update," + std::string(8188, 'k') + "\n";
    const Outcome outcome =
        run(cli(broker, {"announce", "--file", directory.write("wide.csv", rows), "--timeout", "2s", "--json"}));
    CHECK(outcome.exit_code == 1);
    const Json receipt = Json::parse(outcome.out);
    CHECK(receipt.at("events") == 2000);
    CHECK(receipt.at("state") == "queued");
    CHECK(receipt.at("accepted") > 0);
    CHECK(receipt.at("accepted") <= 1024);
    CHECK(has(outcome.err, " of 2,000 events"));
}

TEST_CASE("a file with one bad row announces nothing") {
    const BrokerProcess broker;
    TempDirectory directory;
    const std::string file = directory.write("events.csv", csv_rows(2000) + "cube,upsert,k\n");
    const Outcome outcome = run(cli(broker, {"announce", "--file", file, "--json"}));
    CAPTURE(outcome.err);
    CHECK(outcome.exit_code == 2);
    CHECK(has(outcome.err, "line 2001"));
    CHECK(has(outcome.err, "upsert"));
    CHECK(has(outcome.err, "nothing was announced"));
    CHECK(outcome.out.empty());

    const Outcome empty =
        run(cli(broker, {"announce", "--file", directory.write("empty.csv", ""), "--json", "--min-nodes", "1"}));
    CHECK(empty.exit_code == 0);
    CHECK(Json::parse(empty.out).at("events") == 0);
    CHECK(has(empty.err, "holds no events"));
    CHECK(Json::parse(run(cli(broker, {"status", "--json"})).out).at("broker").at("events") == 0);
}

TEST_CASE("a stream stops at a bad line and says how many were sent") {
    const BrokerProcess broker;
    const Outcome outcome = run(
        cli(broker, {"announce", "--file", "-", "--wait", "accepted"}, csv_rows(3) + "cube,upsert,k\n" + csv_rows(2)));
    CAPTURE(outcome.err);
    CHECK(outcome.exit_code == 2);
    CHECK(has(outcome.err, "line 4"));
    CHECK(has(outcome.err, "3 events sent before it"));
    CHECK(Json::parse(run(cli(broker, {"status", "--json"})).out).at("broker").at("events") == 3);
}

TEST_CASE("a stream is sent line by line, and may stay quiet for longer than --timeout") {
    const BrokerProcess broker;
    JsonListener listener(broker, {"cube"});
    Command command =
        cli(broker, {"announce", "-", "--wait", "accepted", "--timeout", "2s", "--json"}, "cube,update,a\n");
    command.keep_input_open = true;
    Process stream(command);
    listener.wait_for_out(R"("key":"a")");
    REQUIRE_FALSE(eventually([&] { return !stream.running(); }, std::chrono::milliseconds(2200)));

    stream.write("cube,update,b\n");
    stream.close_input();
    const Outcome outcome = stream.wait();
    CHECK(outcome.exit_code == 0);
    CHECK(Json::parse(outcome.out).at("events") == 2);
}

TEST_CASE("an interrupted stream says what was accepted, and does not send half a line") {
    const BrokerProcess broker;
    JsonListener listener(broker, {"cube"});
    Command command = cli(broker, {"announce", "-"}, csv_rows(2) + "cube,update,hal");
    command.keep_input_open = true;
    Process stream(command);
    listener.wait_for_out(R"("key":"k1")");
    stream.signal(SIGINT);
    const Outcome outcome = stream.wait();
    CHECK(outcome.exit_code == 1);
    CHECK(has(outcome.err, "interrupted; the broker accepted 2 of 2 events"));
    CHECK(Json::parse(run(cli(broker, {"status", "--json"})).out).at("broker").at("events") == 2);
}

}  // namespace wipecast::test
