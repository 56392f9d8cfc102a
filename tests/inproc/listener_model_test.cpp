// The listener model that Wipecast shares with Apache Kylin's Broadcaster.

#include <atomic>
#include <memory>
#include <stdexcept>
#include <thread>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/inproc/gate.hpp"

namespace wipecast::test {
namespace {

class ResetOnlyListener : public Listener {
public:
    explicit ResetOnlyListener(Transcript& transcript) : transcript_(&transcript) {}
    void on_reset(Broadcaster& /*node*/, const Reset& reset) override { transcript_->add("reset " + reset.entity); }

private:
    Transcript* transcript_;
};

std::shared_ptr<Recorder> signing(Transcript& calls, const std::string& name) {
    return std::make_shared<Recorder>([&calls, name](Broadcaster&, const std::string&) { calls.add(name); });
}

TEST_CASE("there is one shared instance for each broker and name, until it is closed") {
    const Cluster cluster;
    const auto first = Broadcaster::instance(cluster.options({.name = "shared"}));
    const auto other_name = Broadcaster::instance(cluster.options({.name = "other"}));
    Options elsewhere = cluster.options({.name = "shared"});
    elsewhere.broker = "inproc://elsewhere";
    const auto other_broker = Broadcaster::instance(elsewhere);
    CHECK(Broadcaster::instance(cluster.options({.name = "shared"})).get() == first.get());
    CHECK(other_name.get() != first.get());
    CHECK(other_broker.get() != first.get());

    first->close();
    const auto second = Broadcaster::instance(cluster.options({.name = "shared"}));
    CHECK(second.get() != first.get());
    CHECK(second->wait_fresh(patience));
    for (const auto& node : {second, other_name, other_broker}) node->close();
}

TEST_CASE("a listener hears each action on its entities, and no other entity") {
    Cluster cluster;
    const auto listener = std::make_shared<Recorder>();
    REQUIRE(cluster.join({.name = "query"}).register_listener(listener, {"cube"}));
    cluster.announce("cube", "a", Action::create);
    cluster.announce("table", "b");
    cluster.announce("cube", "a", Action::update);
    cluster.announce("cube", "a", Action::drop);
    cluster.catch_up();
    CHECK(listener->text() == "cube create a; cube update a; cube drop a");
}

TEST_CASE("registering again is ignored, and blank or repeated entities are skipped") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const auto listener = std::make_shared<Recorder>();
    CHECK(node.register_listener(listener, {"", "cube", "  ", "\t", "cube"}));
    CHECK_FALSE(node.register_listener(listener, {"cube", "table"}));
    CHECK_FALSE(node.register_static_listener(listener, {"table"}));
    cluster.announce("table", "t");
    cluster.announce("cube", "c");
    cluster.catch_up();
    CHECK(listener->text() == "cube update c");
    CHECK(cluster.status_of("query").entities == std::vector<std::string>{"cube"});
}

TEST_CASE("every listener hears the project entities, each through its own method") {
    Cluster cluster;
    const auto listener = std::make_shared<Recorder>();
    cluster.join({.name = "query"}).register_listener(listener, {});
    for (const std::string_view entity : {built_in::project_schema, built_in::project_data, built_in::project_acl}) {
        cluster.announce(entity, "learn");
        cluster.catch_up();
    }
    CHECK(listener->text() == "schema learn; data learn; acl learn");
}

TEST_CASE("static listeners are called after the normal ones, each kind in the order of registering") {
    Transcript calls;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    node.register_static_listener(signing(calls, "static 1"), {"cube"});
    node.register_listener(signing(calls, "normal 1"), {"cube"});
    node.register_static_listener(signing(calls, "static 2"), {"cube"});
    node.register_listener(signing(calls, "normal 2"), {"cube"});
    SUBCASE("for an event") { cluster.announce("cube", "sales"); }
    SUBCASE("for all") { cluster.announce("all", ""); }
    SUBCASE("for notify") { node.notify("cube", Action::update, "sales"); }
    cluster.catch_up();
    CHECK(calls.text() == "normal 1; normal 2; static 1; static 2");
}

TEST_CASE("unregistering waits for a running listener, which is never called again") {
    Gate gate;
    std::atomic<bool> finished = false;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const auto leaving = std::make_shared<Recorder>([&](Broadcaster&, const std::string&) {
        gate.pass();
        finished = true;
    });
    const auto staying = std::make_shared<Recorder>();
    node.register_listener(leaving, {"cube", "table"});
    node.register_listener(staying, {"cube"});
    cluster.announce_each("cube", 1, 2);
    REQUIRE(gate.awaits_arrival());

    // The broker sees "table" go once the unregistering is under way.
    const std::jthread opener([&] {
        CHECK(eventually([&] { return cluster.status_of("query").entity_count == 1; }));
        gate.open();
    });
    CHECK(node.unregister_listener(leaving));
    CHECK(finished);
    CHECK_FALSE(node.unregister_listener(leaving));
    cluster.catch_up();
    CHECK(leaving->text() == "cube update 1");
    CHECK(staying->text() == numbered_updates("cube", 1, 2));
}

TEST_CASE("unregistering wins over a listener that registers again in on_clear_all meanwhile") {
    Gate gate;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    std::shared_ptr<Recorder> listener;
    listener = std::make_shared<Recorder>([&](Broadcaster& own, const std::string&) {
        gate.pass();
        own.register_listener(listener, {"cube"});
    });
    node.register_listener(listener, {"cube"});
    cluster.announce("all", "all");
    REQUIRE(gate.awaits_arrival());

    const std::jthread opener([&] {
        CHECK(eventually([&] { return cluster.status_of("query").name.empty(); }));
        gate.open();
    });
    node.unregister_listener(listener);
    CHECK_FALSE(node.fresh("cube"));
    CHECK_FALSE(node.unregister_listener(listener));
}

TEST_CASE("announce only queues, and the events are sent once there is a broker") {
    Cluster cluster;
    cluster.stop_broker();
    Broadcaster node(cluster.options({.name = "early"}));
    const Ticket ticket = node.announce("cube", Action::update, "sales");
    CHECK(summary(ticket.receipt()) == "queued");
    cluster.start_broker();
    CHECK(ticket.wait_accepted(patience).accepted());
    CHECK(cluster.counters().events == 1);
}

TEST_CASE("notify reaches this node alone, and is done on return") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "here"});
    const auto normal = std::make_shared<Recorder>();
    const auto fixed = std::make_shared<Recorder>();
    const auto remote = std::make_shared<Recorder>();
    node.register_listener(normal, {"cube"});
    node.register_static_listener(fixed, {"cube"});
    cluster.join({.name = "there"}).register_listener(remote, {"cube"});

    node.notify("cube", Action::drop, "both");
    node.notify_non_static("cube", Action::create, "normal");
    node.notify_project_schema("p");
    node.notify_project_data("q");
    node.notify_project_acl("r");
    node.notify_clear_all();
    node.notify("cube", Action::update, "later");
    CHECK(normal->text() == "cube drop both; cube create normal; schema p; data q; acl r; clear all");
    CHECK(fixed->text() == "cube drop both; schema p; data q; acl r; clear all; cube update later");

    REQUIRE(node.announce("cube", Action::update, "announced").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(remote->text() == "cube update announced");
    CHECK(cluster.counters().events == 1);
}

TEST_CASE("notify calls every listener although one throws, then throws to its caller") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const auto thrower = std::make_shared<Recorder>(throw_at("cube update k", always));
    const auto other = std::make_shared<Recorder>();
    node.register_listener(thrower, {"cube"});
    node.register_listener(other, {"cube"});
    CHECK_THROWS_WITH_AS(node.notify("cube", Action::update, "k"), "disk on fire", std::runtime_error);
    cluster.announce("cube", "later");
    cluster.catch_up();
    CHECK(thrower->text() == "cube update k; cube update later");
    CHECK(other->text() == "cube update k; cube update later");
}

TEST_CASE("notify works on a copy of the list, so a listener that registers during it is not called by it") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const auto late = std::make_shared<Recorder>();
    node.register_listener(std::make_shared<Recorder>([late](Broadcaster& self, const std::string&) {
                               self.register_listener(late, {"cube"});
                           }),
                           {"cube"});
    node.notify("cube", Action::update, "1");
    node.notify("cube", Action::update, "2");
    CHECK(late->text() == "cube update 2");
}

TEST_CASE("after a clear-all, only the listeners that did not register again are deaf, and a warning names them") {
    Transcript warnings;
    Transcript dropped;
    Transcript callbacks;
    std::shared_ptr<Recorder> returning;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query", .on_diagnostic = [&](const Diagnostic& diagnostic) {
                                          if (diagnostic.level != Diagnostic::Level::info) {
                                              warnings.add(diagnostic.message);
                                          }
                                      }});
    const auto fixed = std::make_shared<Recorder>();
    returning = std::make_shared<Recorder>([&](Broadcaster& self, const std::string& line) {
        if (line == "clear all") CHECK(self.register_listener(returning, {"cube"}));
    });
    const auto forgetful = std::make_shared<ResetOnlyListener>(dropped);
    node.register_static_listener(fixed, {"cube"});
    node.register_listener(returning, {"cube"});
    node.register_listener(forgetful, {"cube", "segment"});
    const Subscription subscription = callbacks.follow(node, "cube");

    cluster.announce("all", "");
    cluster.catch_up();
    cluster.announce("cube", "sales");
    cluster.catch_up();
    CHECK(fixed->text() == "clear all; cube update sales");
    CHECK(returning->text() == "clear all; cube update sales");
    CHECK(callbacks.text() == "reset cube; cube update sales");
    CHECK(dropped.text() == "reset all");
    CHECK_FALSE(node.unregister_listener(forgetful));
    CHECK_FALSE(node.fresh("segment"));
    REQUIRE(eventually([&] { return warnings.mentions("ResetOnlyListener"); }));
    CHECK(warnings.mentions("segment"));
    CHECK_FALSE(warnings.mentions("Recorder"));
}

TEST_CASE("a listener that registers again in on_clear_all misses no event that was already on its way") {
    Gate gate;
    std::shared_ptr<Recorder> listener;
    Cluster cluster;
    listener = std::make_shared<Recorder>([&](Broadcaster& self, const std::string& line) {
        if (line != "clear all") return;
        gate.pass();
        self.register_listener(listener, {"cube"});
    });
    cluster.join({.name = "query"}).register_listener(listener, {"cube"});
    cluster.announce("all", "");
    REQUIRE(gate.awaits_arrival());
    cluster.announce_each("cube", 1, 3);
    gate.open();
    REQUIRE(listener->awaits("cube update 3"));
    CHECK(listener->text() == "clear all; " + numbered_updates("cube", 1, 3));
}

TEST_CASE("an announced reset reaches on_reset and unregisters nobody") {
    Cluster cluster;
    const auto listener = std::make_shared<Recorder>();
    cluster.join({.name = "query"}).register_listener(listener, {"cube"});
    for (const std::string_view entity : {"cube", "all", "table"}) {
        REQUIRE(cluster.writer().announce_reset(entity).wait_accepted(patience).accepted());
        cluster.catch_up();
    }
    cluster.announce("cube", "sales");
    cluster.catch_up();
    CHECK(listener->text() == "reset cube; reset all; cube update sales");
}

TEST_CASE("for on(), an event or reset of a built-in entity is a reset of its own; watch() hears them as they are") {
    Transcript on;
    Transcript watched;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const Subscription one = on.follow(node, "cube");
    const Subscription many = node.watch({"cube", "table"}, watched.event_writer(), watched.reset_writer());
    for (const std::string_view entity : built_in::entities) {
        cluster.announce(entity, "p");
        cluster.catch_up();
    }
    REQUIRE(cluster.writer().announce_reset("project_acl").wait_accepted(patience).accepted());
    cluster.catch_up();
    cluster.announce("table", "t");
    cluster.catch_up();
    CHECK(on.text() == "reset cube; reset cube; reset cube; reset cube; reset cube");
    CHECK(watched.text() ==
          "all update p; project_schema update p; project_data update p; project_acl update p; reset project_acl; "
          "table update t");
}

}  // namespace
}  // namespace wipecast::test
