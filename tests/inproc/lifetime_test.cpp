// Nodes and brokers that come and go.

#include <filesystem>
#include <iterator>
#include <memory>

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/inproc/cluster.hpp"
#include "tests/support/bulk.hpp"

namespace wipecast::test {
namespace {

std::ptrdiff_t entries_in(const char* directory) {
    return std::distance(std::filesystem::directory_iterator(directory), {});
}

TEST_CASE("1,000 nodes made and destroyed leave no listener, thread, descriptor or session behind") {
    Cluster cluster;
    REQUIRE(cluster.writer().wait_fresh(patience));
    const auto listener = std::make_shared<Recorder>();
    const std::ptrdiff_t threads = entries_in("/proc/self/task");
    const std::ptrdiff_t descriptors = entries_in("/proc/self/fd");
    for (int round = 0; round < bulk(1000); ++round) {
        Broadcaster node(cluster.options({.name = "brief"}));
        if (round % 4 != 0) node.register_listener(listener, {"cube"});
        if (round % 4 == 1) cluster.writer().announce("cube", Action::update, "k");
    }
    CHECK(listener.use_count() == 1);
    CHECK(eventually([&] { return cluster.broker().status().nodes.empty(); }));
    CHECK(eventually([&] { return entries_in("/proc/self/task") <= threads; }));
    CHECK(eventually([&] { return entries_in("/proc/self/fd") <= descriptors; }));
}

TEST_CASE("tickets and subscriptions outlive their node, its broker and their context") {
    Transcript heard;
    Subscription subscription;
    Ticket ticket;
    {
        Cluster cluster;
        subscription = heard.follow(cluster.join({.name = "query"}), "cube");
        ticket = cluster.announce("cube", "k");
        CHECK(subscription.fresh());
    }
    CHECK_FALSE(subscription.fresh());
    const Receipt receipt = ticket.wait(std::chrono::milliseconds::max());
    CHECK(summary(receipt) == "closed");
    CHECK(receipt.accepted());
    CHECK(summary(Ticket().wait(patience)) == "closed");
    subscription.cancel();
}

TEST_CASE("a forked child may destroy an inherited node, open or closed") {
    const Cluster cluster;
    auto node = std::make_unique<Broadcaster>(cluster.options());
    SUBCASE("open") { REQUIRE(node->wait_fresh(patience)); }
    SUBCASE("closed") { node->close(); }
    const pid_t child = fork();
    if (child == 0) {
        node.reset();
        _exit(0);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

TEST_CASE("a closed node refuses quietly") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const Subscription before = heard.follow(node, "cube");
    CHECK(node.close() == 0);
    CHECK(node.close() == 0);
    CHECK_FALSE(node.register_listener(std::make_shared<Recorder>(), {"cube"}));
    CHECK_FALSE(heard.follow(node, "cube").fresh());
    CHECK_FALSE(node.wait_fresh(std::chrono::milliseconds::max()));
    CHECK(summary(node.announce("cube", Action::update, "k").receipt()) == "closed");
    CHECK_THROWS_AS(static_cast<void>(node.status()), Unavailable);
    node.notify("cube", Action::update, "k");
    CHECK(heard.text().empty());
}

TEST_CASE("a node that starts before its broker is not fresh, then gets a reset and all that follows") {
    Transcript heard;
    Cluster cluster;
    cluster.stop_broker();
    Broadcaster node(cluster.options({.name = "early"}));
    const Subscription subscription = heard.follow(node, "cube");
    CHECK_FALSE(subscription.fresh());
    CHECK_FALSE(node.wait_fresh(0ms));
    CHECK_THROWS_WITH_AS(static_cast<void>(node.status(10ms)), doctest::Contains("inproc://broker"), Unavailable);

    cluster.start_broker();
    REQUIRE(node.wait_fresh(patience));
    CHECK(heard.text() == "reset cube");
    cluster.announce("cube", "k");
    cluster.catch_up();
    CHECK(heard.text() == "reset cube; cube update k");
}

TEST_CASE("after a memory broker restarts, every subscriber is reset before any new event") {
    Transcript cubes;
    Transcript audit;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    Broadcaster& query = cluster.join({.name = "query"});
    Broadcaster& auditor = cluster.join({.name = "audit"});
    const Subscription one = cubes.follow(query, "cube");
    const Subscription every = auditor.watch({}, audit.event_writer(), audit.reset_writer());
    cluster.announce_each("cube", 1, 3);
    cluster.catch_up();

    cluster.stop_broker();
    const Ticket queued = cluster.writer().announce("table", Action::update, "queued meanwhile");
    REQUIRE(eventually([&] { return !one.fresh() && !every.fresh(); }));
    cluster.start_broker();
    REQUIRE(query.wait_fresh(patience));
    REQUIRE(auditor.wait_fresh(patience));
    CHECK(cubes.text() == numbered_updates("cube", 1, 3) + "; reset cube");
    CHECK(audit.count("reset all") == 1);

    // Its sequence number is below the nodes' old cursors.
    cluster.announce("cube", "new");
    CHECK(cubes.awaits("cube update new"));
    CHECK(audit.awaits("cube update new"));
    CHECK(queued.wait(patience).settled());
}

TEST_CASE("a node tries its brokers in turn") {
    const Cluster cluster;
    Options options = cluster.options();
    options.broker = "inproc://absent, " + options.broker;
    const Broadcaster node(options);
    CHECK(node.wait_fresh(patience));
}

TEST_CASE("a broker's address is its own until it stops") {
    const Cluster cluster;
    const BrokerOptions same{.listen = cluster.broker().endpoint(), .context = cluster.options().context};
    CHECK_THROWS_WITH_AS(Broker{same}, doctest::Contains("inproc://broker"), Unavailable);
    cluster.broker().stop();
    cluster.broker().stop();
    CHECK(Broker(same).events_endpoint() == "inproc://broker.events");
}

}  // namespace
}  // namespace wipecast::test
