#include <sys/stat.h>

#include <fstream>

#include "tests/inproc/transcript.hpp"
#include "tests/safety/checks.hpp"
#include "tests/safety/keyed_broker.hpp"
#include "tests/safety/raw_peer.hpp"
#include "tests/safety/tap.hpp"
#include "tests/support/programs.hpp"

namespace wipecast::test {
namespace {

/// What passes on the control port and on the events port while a node announces `key` and hears it.
std::pair<std::string, std::string> capture_of(const BrokerProcess& broker, Options options, const std::string& key) {
    const Tap control(broker.endpoint());
    const Tap events(broker.events_endpoint());
    options.broker = control.endpoint();
    options.events = events.endpoint();
    Transcript heard;
    Broadcaster node(options);
    const Subscription subscription = heard.follow(node, "cube");
    REQUIRE(node.wait_fresh(patience));
    REQUIRE(try_update(node, "cube", key) == "accepted");
    REQUIRE(heard.awaits("cube update " + key));
    // The key is long enough that it is known to have passed, even if it cannot be read.
    REQUIRE(eventually([&] { return events.capture().size() > key.size(); }));
    REQUIRE(control.capture().size() > key.size());
    return {control.capture(), events.capture()};
}

TEST_CASE("a capture of either port shows an event's key without keys, and not with them") {
    const std::string marker = "a-customer-name";
    const std::string key = marker + std::string(8000, 'x');
    const BrokerProcess plain;
    const auto in_clear = capture_of(plain, {}, key);
    CHECK(holds(in_clear.first, marker));
    CHECK(holds(in_clear.second, marker));

    KeyedBroker keyed{{"etl", "announce"}};
    const auto encrypted = capture_of(keyed.broker(), keyed.options("etl"), key);
    CHECK_FALSE(holds(encrypted.first + encrypted.second, marker));
    CHECK_FALSE(holds(encrypted.first + encrypted.second, "cube"));
}

TEST_CASE("an unknown key, or none, can neither read nor announce") {
    KeyedBroker keyed{{"root", "admin"}};
    Options options = keyed.options("stranger");
    SUBCASE("an unknown key") {}
    SUBCASE("no key") { options.secret_key = options.broker_key = ""; }
    Transcript said;
    options.on_diagnostic = [&](const Diagnostic& diagnostic) { said.add(diagnostic.message); };
    RawPeer eavesdropper(options);
    eavesdropper.open_events(keyed.broker().events_endpoint());
    RawPeer allowed(keyed.options("root"));
    allowed.open_events(keyed.broker().events_endpoint());
    Broadcaster stranger(options);
    const Ticket ticket = stranger.announce("cube", Action::update, "forged");
    REQUIRE(eventually([&] { return said.mentions("key"); }));

    Transcript heard;
    Broadcaster root(keyed.options("root"));
    const Subscription subscription = heard.follow(root, "cube");
    REQUIRE(eventually(
        [&] { return try_update(root, "cube", "private") == "accepted" && holds(allowed.broadcasts(), "private"); }));
    CHECK(eavesdropper.broadcasts().empty());
    CHECK_FALSE(ticket.receipt().accepted());
    CHECK_FALSE(heard.mentions("forged"));
}

TEST_CASE("each role may do what the one before may, and no more") {
    KeyedBroker keyed{{"query", "listen"}, {"etl", "announce"}, {"root", "admin"}};
    Transcript heard;
    Broadcaster query(keyed.options("query"));
    Broadcaster etl(keyed.options("etl"));
    Broadcaster root(keyed.options("root"));
    const Subscription subscription = heard.follow(query, "cube");
    REQUIRE(query.wait_fresh(patience));

    check_holds(try_update(query, "cube", "forged"), "\"query\" may only listen");
    check_holds(query.announce_reset("all").wait_accepted(patience).reason, "may only listen");
    CHECK(try_update(etl, "cube", "1") == "accepted");
    CHECK(try_update(root, "cube", "2") == "accepted");
    REQUIRE(heard.awaits("cube update 2"));
    CHECK(heard.text() == numbered_updates("cube", 1, 2));

    CHECK_THROWS_WITH_AS(std::ignore = query.status(patience), doctest::Contains("admin role"), Unavailable);
    CHECK_THROWS_WITH_AS(std::ignore = etl.failures(patience), doctest::Contains("admin role"), Unavailable);
    CHECK(root.status(patience).broker.counters.events == 2);
}

TEST_CASE("a key with entities may announce only those") {
    KeyedBroker keyed{{"etl", "announce", R"(["user", "cube"])"}};
    Broadcaster etl(keyed.options("etl"));
    for (const std::string entity : {"cube_desc", "Cube", "all", "project_acl"}) {
        check_holds(try_update(etl, entity, "k"), "may not announce \"" + entity + '"');
    }
    CHECK(try_update(etl, "cube", "k") == "accepted");
    CHECK(try_update(etl, "user", "k") == "accepted");
}

TEST_CASE("the full outbox of a key with entities collapses into resets that it may announce") {
    const ListEntry limited{"etl", "announce", R"(["e0", "e1", "e2", "e3", "e4", "e5"])"};
    bool narrowed = false;
    SUBCASE("limited from the start") {}
    SUBCASE("limited while it is connected") { narrowed = true; }
    KeyedBroker keyed{narrowed ? ListEntry{"etl", "announce"} : limited, {"query", "listen"}};
    Transcript heard;
    Broadcaster query(keyed.options("query"));
    const Subscription subscription = query.watch({}, heard.event_writer(), heard.reset_writer());
    REQUIRE(query.wait_fresh(patience));
    Options options = keyed.options("etl");
    options.outbox_events = 16;
    Broadcaster etl(options);
    REQUIRE(try_update(etl, "e0", "joined") == "accepted");
    if (narrowed) keyed.reload(keyed.list_of({limited, {"query", "listen"}}));
    REQUIRE(try_update(etl, "e0", "still here") == "accepted");

    keyed.broker().process().signal(SIGSTOP);
    std::vector<Ticket> tickets(600);
    for (std::size_t index = 0; index < tickets.size(); ++index) {
        tickets[index] = etl.announce('e' + std::to_string(index % 6), Action::update, "k");
    }
    keyed.broker().process().signal(SIGCONT);
    for (const Ticket& ticket : tickets) REQUIRE(ticket.wait_accepted(patience).accepted());
    for (int index = 0; index < 6; ++index) CHECK(heard.awaits("reset e" + std::to_string(index)));
    CHECK(heard.count("reset all") == 0);
}

TEST_CASE("a node with a key does not count on resetting all before it has reached the broker") {
    KeyedBroker keyed{{"etl", "announce", R"(["e0", "e1", "e2"])"}};
    Options options = keyed.options("etl");
    options.outbox_events = 4;
    keyed.broker().process().signal(SIGSTOP);
    Broadcaster etl(options);
    std::vector<Ticket> tickets(30);
    for (std::size_t index = 0; index < tickets.size(); ++index) {
        tickets[index] = etl.announce('e' + std::to_string(index % 3), Action::update, "k");
    }
    keyed.broker().process().signal(SIGCONT);
    for (const Ticket& ticket : tickets) REQUIRE(ticket.wait_accepted(patience).accepted());
}

TEST_CASE("a client with a wrong key is told which") {
    KeyedBroker keyed{{"root", "admin"}};
    const BrokerProcess plain;
    std::ignore = keyed.keys("stranger");
    const auto check_told = [&](const BrokerProcess& broker, const std::string& own, const std::string& brokers,
                                const std::string& cause) {
        Command command{{cli_program(), "announce", "cube", "update", "k", "--timeout", "3s"},
                        {"WIPECAST_BROKER=" + broker.endpoint()}};
        if (!own.empty()) command.args.insert(command.args.end(), {"--key-file", keyed.file(own + ".key")});
        if (!brokers.empty()) command.env.push_back("WIPECAST_BROKER_KEY=" + keyed.file(brokers + ".pub"));
        Process client(command);
        CHECK_NOTHROW(client.wait_for_err(cause));
    };
    check_told(keyed.broker(), "stranger", "broker", "this node's key is not on its allow-list");
    check_told(keyed.broker(), "root", "stranger", "probably the broker key given here is not its own");
    check_told(keyed.broker(), "", "", "require");
    check_told(plain, "root", "broker", "it uses none");  // Certain only if we read its greeting before it hangs up.
    check_told(keyed.broker(), "root", "", "both its own secret key and the broker's public key");
    check_holds(keyed.broker().process().wait_for_err("refused public key"), keyed.keys("stranger").public_key);

    const Broadcaster stranger(keyed.options("stranger"));
    CHECK(eventually([&] {
        try {
            std::ignore = stranger.status(std::chrono::milliseconds(50));
        } catch (const Unavailable& error) {
            return holds(error.what(), "not on its allow-list");
        }
        return false;
    }));
}

TEST_CASE("one peer cannot ack, say goodbye or say hello for another, even knowing its secret") {
    KeyedBroker keyed{{"victim", "listen"}, {"other", "admin"}};
    Broadcaster root(keyed.options("other"));
    REQUIRE(root.wait_fresh(patience));
    RawPeer victim(keyed.options("victim"));
    RawPeer other(keyed.options("other"));
    REQUIRE(victim.hello(7, "victim").empty());
    victim.subscribe("cube");
    REQUIRE(try_update(root, "cube", "k") == "accepted");

    const detail::Ack ack{.number = 1, .entities = {{.entity = "cube", .received = 1, .applied = 1}}};
    other.header = victim.header;
    other.send(ack);
    other.send(detail::Goodbye{});
    CHECK(other.hello(7) == "that session has another key");
    const Status status = root.status(patience);
    REQUIRE(status.nodes.size() == 1);
    CHECK(status.nodes[0].lag_events == 1);

    victim.send(ack);
    CHECK(eventually([&] { return root.status(patience).nodes.at(0).lag_events == 0; }));
}

TEST_CASE("keygen writes a private secret and an entry that a broker takes, and never replaces a key") {
    TempDirectory directory;
    const Command keygen{.args = {cli_program(), "keygen", "etl", "--role", "announce"}, .directory = directory.path()};
    const Outcome made = run(keygen);
    REQUIRE(made.exit_code == 0);
    struct stat info{};
    REQUIRE(::stat(directory.file("etl.key").c_str(), &info) == 0);
    CHECK((info.st_mode & 0777U) == 0600U);
    const std::string secret = read_secret_key(directory.file("etl.key"));
    CHECK_FALSE(holds(made.out + made.err, secret));
    check_holds(made.out, read_public_key(directory.file("etl.pub")));
    CHECK(run({{broker_program(), "--check-config", "--key-file", directory.file("etl.key"), "--allow",
                directory.write("allow.toml", made.out)}})
              .exit_code == 0);

    const Outcome again = run(keygen);
    CHECK(again.exit_code == 2);
    CHECK(again.out.empty());
    CHECK(read_secret_key(directory.file("etl.key")) == secret);
}

TEST_CASE("no secret appears in a log or a process list, even when it is given in the wrong place") {
    KeyedBroker keyed{{"root", "admin"}};
    const std::string secret = keyed.keys("broker").secret_key;
    const std::string key_file = keyed.file("broker.key");
    const std::string list = keyed.file("allow.toml");
    Broadcaster root(keyed.options("root"));
    REQUIRE(try_update(root, "cube", "k") == "accepted");
    std::string command_line;
    std::getline(std::ifstream("/proc/" + std::to_string(keyed.broker().process().pid()) + "/cmdline"), command_line);
    REQUIRE(holds(command_line, key_file));
    std::string shown = command_line + keyed.broker().stop().err;

    TempDirectory directory;
    const std::string config = directory.write("c.toml", "key-file = '" + secret + "'\nallow = '" + list + "'\n");
    const std::vector<std::pair<std::vector<std::string>, std::string>> mistakes{
        {{broker_program(), "--check-config", "--key-file=" + secret, "--allow", list}, "not the key"},
        {{broker_program(), "--check-config", "--config", config}, "not the key"},
        {{broker_program(), "--check-config", "--config", key_file}, "is a secret key file"},
        {{broker_program(), "--check-config", "--key-file", key_file, "--allow", key_file}, "is a secret key file"},
        {{cli_program(), "status", "--broker", keyed.broker().endpoint(), "--key-file=" + secret}, "not the key"},
        {{cli_program(), "status", "--broker", keyed.broker().endpoint(), "--broker-key", key_file}, "a public one"},
    };
    for (const auto& mistake : mistakes) {
        const Outcome outcome = run({mistake.first});
        CHECK(outcome.exit_code == 2);
        check_holds(outcome.err, mistake.second);
        shown += outcome.out + outcome.err;
    }
    CHECK_FALSE(holds(shown, secret));
    CHECK_FALSE(holds(shown, keyed.keys("root").secret_key));
}

}  // namespace
}  // namespace wipecast::test
