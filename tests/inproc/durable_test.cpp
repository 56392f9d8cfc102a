#include <memory>

#include <doctest/doctest.h>

#include "node/api/node_access.hpp"
#include "node/runtime/node.hpp"
#include "tests/inproc/cluster.hpp"
#include "tests/inproc/gate.hpp"

namespace wipecast::test {
namespace {

/// A durable node named "edge" that follows "cube", and leaves when it is destroyed.
struct Edge {
    Edge(const Cluster& cluster, Transcript& heard)
        : node(cluster.options({.name = "edge", .durable = true})), subscription(heard.follow(node, "cube")) {
        REQUIRE(eventually([&] { return cluster.status_of("edge").fresh; }));
    }
    Broadcaster node;
    Subscription subscription;
};

Code code_of_forgetting(Broadcaster& asker, std::string_view name) {
    try {
        asker.forget(name, patience);
        return Code::none;
    } catch (const Error& error) {
        return error.code();
    }
}

TEST_CASE("a durable node begins with a reset, is named while it is away, resumes, and can be forgotten") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    cluster.announce("cube", "before");
    auto edge = std::make_unique<Edge>(cluster, heard);
    CHECK(summary(cluster.announce("cube", "1").wait(patience)) == "1 applied");
    CHECK(heard.text() == "reset cube; cube update 1");
    CHECK(code_of_forgetting(cluster.writer(), "edge") == Code::usage);

    edge.reset();
    const Receipt missed = cluster.announce("cube", "2").wait(patience);
    REQUIRE(summary(missed) == "0 applied, edge fenced");
    CHECK(missed.stragglers[0].absent);
    CHECK(summary(cluster.announce("table", "t").wait(patience)) == "0 applied");
    const NodeStatus away = cluster.status_of("edge");
    CHECK((away.durable && away.absent && !away.fresh));
    CHECK(away.lag_events == 1);
    std::string behind;
    cluster.writer().read_log({.entity = "cube"}, [&](const LoggedEvent& event) {
        for (const std::string& name : event.behind) behind += event.key + ' ' + name + ';';
    });
    CHECK(behind == "2 edge;");

    edge = std::make_unique<Edge>(cluster, heard);
    CHECK(heard.text() == "reset cube; cube update 1; cube update 2");
    CHECK_FALSE(cluster.status_of("edge").absent);

    edge.reset();
    REQUIRE(eventually([&] { return contains(cluster.status_of("edge").reason, "away"); }));
    CHECK(code_of_forgetting(cluster.writer(), "egde") == Code::not_found);
    CHECK(code_of_forgetting(cluster.writer(), "edge") == Code::none);
    CHECK(summary(cluster.announce("cube", "3").wait(patience)) == "0 applied");
    CHECK(cluster.status_of("edge").name.empty());
}

TEST_CASE("a durable node gets an event only after the other nodes, and one process holds its name") {
    Transcript heard;
    Transcript told;
    Gate gate;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = 2 * short_lease});
    const Edge edge(cluster, heard);
    const Subscription origin = cluster.join({.name = "origin"})
                                    .on(
                                        "cube",
                                        [&](const Event&) {
                                            gate.pass();
                                            heard.add("origin");
                                        },
                                        [](const Reset&) {});

    const Ticket ticket = cluster.announce("cube", "1");
    REQUIRE(gate.awaits_arrival());
    CHECK(eventually([&] { return cluster.status_of("edge").lag > short_ack_timeout; }));
    gate.open();
    CHECK(summary(ticket.wait(patience)) == "2 applied");
    CHECK(heard.text() == "reset cube; origin; cube update 1");

    const Broadcaster twin(cluster.options(
        {.name = "edge", .on_diagnostic = [&](const Diagnostic& said) { told.add(said.message); }, .durable = true}));
    CHECK(eventually([&] { return told.mentions("is held by a process"); }));
}

TEST_CASE("a hold keeps the stored cursor before an event that was applied") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    {
        Broadcaster node(cluster.options({.name = "edge", .durable = true}));
        const auto hold_second = [&](const Event& event) {
            detail::Node& inner = *NodeAccess::of(node);
            const detail::Hold hold = inner.hold(event.entity);
            if (event.key != "2") inner.release(hold);
        };
        const Subscription subscription = node.on("cube", hold_second, [](const Reset&) {});
        REQUIRE(node.wait_fresh(patience));
        for (const char* key : {"1", "2", "3"})
            CHECK(summary(cluster.announce("cube", key).wait(patience)) == "1 applied");
    }
    const Edge edge(cluster, heard);
    CHECK(heard.text() == "cube update 2; cube update 3");
}

TEST_CASE("a listener that comes after a cache has taken what was missed gets a reset") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease});
    std::ignore = Edge(cluster, heard);
    cluster.announce("cube", "missed");
    Broadcaster node(cluster.options({.name = "edge", .durable = true}));
    const Cache<int> cache(node, "cube");
    REQUIRE(node.wait_fresh(patience));
    const Subscription late = heard.follow(node, "cube");
    CHECK(heard.awaits("reset cube", 2));
}

TEST_CASE("a durable node is reset when the log has moved on") {
    Transcript heard;
    Cluster cluster({.ack_timeout = short_ack_timeout, .lease = short_lease, .retain = 1024});
    std::ignore = Edge(cluster, heard);
    cluster.announce_each("cube", 1, 20);
    const Edge edge(cluster, heard);
    CHECK(heard.text() == "reset cube; reset cube");
}

TEST_CASE("with too many events waiting, one reset replaces them") {
    Transcript heard;
    Gate gate;
    Cluster cluster;
    const Subscription slow = cluster.join({.name = "slow", .collapse_after = 10})
                                  .on(
                                      "cube",
                                      [&](const Event& event) {
                                          gate.pass();
                                          heard.add(event.key);
                                      },
                                      heard.reset_writer());
    cluster.announce("cube", "1");
    REQUIRE(gate.awaits_arrival());
    cluster.announce_each("cube", 2, 11);
    REQUIRE(eventually([&] { return !slow.fresh(); }));
    gate.open();
    cluster.announce("cube", "12");
    CHECK(heard.awaits("12"));
    CHECK(heard.text() == "1; reset cube; 12");
}

TEST_CASE("a durable node needs a name and a lease") {
    CHECK_THROWS_AS(Broadcaster({.durable = true}), InvalidInput);
    CHECK_THROWS_AS(Broadcaster({.name = "edge", .observer = true, .durable = true}), InvalidInput);
}

}  // namespace
}  // namespace wipecast::test
