#include <cstdlib>
#include <deque>
#include <filesystem>
#include <random>
#include <thread>

#include <doctest/doctest.h>

#include <wipecast/error.hpp>

#include "broker/store/sqlite.hpp"
#include "tests/store/reader.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/proxy.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

/// One store and one pair of addresses, for brokers with different flags.
struct BrokerSite {
    TempDirectory directory;
    std::string path = directory.file("log.db");
    ReservedPort control;
    ReservedPort events;
    std::optional<BrokerProcess> broker;

    void start(const std::vector<std::string>& flags = {}, const std::string& lease = "500ms") {
        broker.emplace(BrokerSetup{lease, path, flags, control.endpoint(), events.endpoint()});
    }
    void back_up() const { detail::sqlite::Database(path).run("VACUUM INTO ?", directory.file("backup.db")); }
    void restore() {
        broker->kill();
        for (const char* suffix : {"-wal", "-shm"}) std::filesystem::remove(path + suffix);
        std::filesystem::rename(directory.file("backup.db"), path);
    }
};

/// Expects each entity's keys to count up from 1.
struct CountingNode {
    std::map<std::string, std::uint64_t> last;
    std::atomic<std::uint64_t> heard = 0;
    std::atomic<std::uint64_t> out_of_order = 0;
    std::atomic<std::uint64_t> resets = 0;
    Broadcaster node;
    Subscription subscription;

    explicit CountingNode(const std::string& broker) : node({.broker = broker}) {
        const auto on_event = [this](const Event& event) {
            const std::uint64_t expected = ++last[event.entity];
            if (event.sequence != expected || event.key != std::to_string(expected)) ++out_of_order;
            ++heard;
        };
        REQUIRE(node.wait_fresh(patience));
        subscription = node.watch({"cube", "table"}, on_event, [this](const Reset&) { ++resets; });
        REQUIRE(node.wait_fresh(patience));
        resets = 0;
    }
};

/// Announces numbered keys without a pause until it is told to stop, and counts them once all are accepted.
void announce_until(const std::stop_token& stop, const std::string& broker, const char* entity,
                    std::atomic<std::uint64_t>& accepted) {
    Broadcaster writer({.broker = broker, .when_full = WhenFull::wait, .full_timeout = patience, .outbox_events = 256});
    std::uint64_t count = 0;
    Ticket last;
    try {
        while (!stop.stop_requested()) last = writer.announce(entity, Action::update, std::to_string(++count));
    } catch (const Unavailable& error) {
        FAIL_CHECK(doctest::String(error.what()));
    }
    CHECK(last.wait_accepted(patience).accepted());
    accepted += count;
}

}  // namespace

TEST_CASE_FIXTURE(BrokerSite, "after a restart a node gets what it missed from the log, and failures are still known") {
    start({"--retry-limit", "1", "--ack-timeout", "2s"});
    Proxy link(control.endpoint());
    Proxy broadcasts(events.endpoint());
    const Reader away({.broker = link.endpoint(), .events = broadcasts.endpoint()});
    Broadcaster writer({.broker = control.endpoint(), .name = "etl-1"});
    const Subscription tables =
        writer.on("table", [](const Event&) { throw std::runtime_error("cannot drop it"); }, [](const Reset&) {});
    REQUIRE(writer.wait_fresh(patience));
    writer.announce("table", Action::drop, "orders");
    REQUIRE(eventually([&] { return !writer.failures().empty(); }));
    link.refuse();
    broadcasts.refuse();
    announce_accepted(writer, "missed");

    broker->kill();
    start();
    link.heal();
    broadcasts.heal();
    CHECK(away.hears("missed"));
    CHECK(away.resets() == 0);
    const std::vector<Failure> failures = Broadcaster({.broker = control.endpoint()}).failures();
    REQUIRE_FALSE(failures.empty());
    CHECK(failures[0].node + ' ' + failures[0].key == "etl-1 orders");
    CHECK(failures[0].reason.find("cannot drop it") != std::string::npos);
}

TEST_CASE_FIXTURE(BrokerSite, "with a lowered lease, nothing settles while a grant of the old one may be held") {
    start({}, "1500ms");
    Proxy link(control.endpoint());
    Reader cut_off({.broker = link.endpoint(), .events = events.endpoint()});
    link.refuse();
    broker->kill();
    start({}, "100ms");
    Broadcaster writer({.broker = control.endpoint()});
    CHECK(writer.announce("cube", Action::update, "sales").wait(patience).settled());
    CHECK_FALSE(cut_off.node().fresh("cube"));
}

TEST_CASE_FIXTURE(BrokerSite,
                  "an older copy of the store resets every node, even once it has grown past their cursors") {
    start();
    Proxy link(control.endpoint());
    Proxy broadcasts(events.endpoint());
    Reader frozen({.broker = link.endpoint(), .events = broadcasts.endpoint()});
    announce_accepted(frozen.node(), "kept");
    back_up();
    announce_accepted(frozen.node(), "lost");
    REQUIRE(frozen.hears("lost"));
    link.refuse();
    broadcasts.refuse();
    restore();
    start();

    Reader newcomer({.broker = control.endpoint()});
    for (const char* key : {"a", "b", "c"}) announce_accepted(newcomer.node(), key);
    REQUIRE(newcomer.hears("c"));
    REQUIRE(newcomer.resets() == 0);
    link.heal();
    broadcasts.heal();
    CHECK(frozen.is_reset());
    CHECK(newcomer.is_reset());
    broker->process().wait_for_err("has seen events that the log lacks");

    for (Reader* reader : {&frozen, &newcomer}) REQUIRE(reader->node().wait_fresh(patience));
    announce_accepted(newcomer.node(), "after");
    CHECK(frozen.hears("after"));
    CHECK(frozen.keys() == "kept lost after ");
}

TEST_CASE_FIXTURE(BrokerSite, "--new-history resets even a node that shows no sign of a restored store") {
    start();
    Reader reader({.broker = control.endpoint()});
    announce_accepted(reader.node(), "sales");
    back_up();
    restore();
    start({"--new-history"});
    CHECK(reader.is_reset());
}

TEST_CASE_FIXTURE(BrokerSite, "killed again and again under load, a broker delivers each event once and in order") {
    const char* wanted = std::getenv("WIPECAST_KILL_ROUNDS");
    const int rounds = wanted == nullptr ? 10 : std::stoi(wanted);
    start({"--retain", "1GiB"});
    std::deque<CountingNode> listeners;
    for (int count = 0; count < 3; ++count) listeners.emplace_back(control.endpoint());
    std::atomic<std::uint64_t> accepted = 0;
    {
        const std::jthread cubes(announce_until, control.endpoint(), "cube", std::ref(accepted));
        const std::jthread tables(announce_until, control.endpoint(), "table", std::ref(accepted));
        std::mt19937 random(rounds);
        for (int round = 0; round < rounds; ++round) {
            const CountingNode& watched = listeners[random() % listeners.size()];
            const std::uint64_t goal = watched.heard + 1000 + (random() % 4000);
            REQUIRE(eventually([&] { return watched.heard >= goal; }));
            broker->restart();
        }
    }
    for (const CountingNode& listener : listeners) {
        CHECK(eventually([&] { return listener.heard >= accepted; }));
        CHECK(listener.heard.load() == accepted.load());
        CHECK(listener.out_of_order.load() == 0);
        CHECK(listener.resets.load() == 0);
    }
    MESSAGE(rounds, " kills, ", accepted.load(), " events");
}

}  // namespace wipecast::test
