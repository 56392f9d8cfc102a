// Calls from inside a listener, and from many threads at once.

#include <atomic>
#include <memory>
#include <thread>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"

namespace wipecast::test {
namespace {

/// Runs `action` inside a listener of `node`, and returns when it has ended.
void inside_listener(Cluster& cluster, Broadcaster& node, const std::function<void()>& action) {
    Transcript progress;
    const auto run = [&](const Event&) {
        CHECK_NOTHROW(action());
        progress.add("ended");
    };
    const Subscription subscription = node.on("trigger", run, [](const Reset&) {});
    cluster.announce("trigger", "");
    REQUIRE(progress.awaits("ended"));
}

TEST_CASE("inside a listener, notify runs inline") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    const Subscription subscription = heard.follow(node, "table");
    inside_listener(cluster, node, [&] {
        node.notify("table", Action::drop, "t");
        CHECK(heard.text() == "table drop t");
    });
}

TEST_CASE("inside a listener, a wait that could never end throws, and the others work") {
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    inside_listener(cluster, node, [&] {
        const Ticket ticket = node.announce("cube", Action::update, "k");
        CHECK_THROWS_AS(static_cast<void>(ticket.wait(patience)), UsageError);
        CHECK_THROWS_AS(static_cast<void>(node.wait_fresh(patience)), UsageError);
        CHECK(ticket.wait_accepted(patience).accepted());
        CHECK(node.status(patience).nodes.size() == 1);
    });
}

TEST_CASE("inside a listener, registering is still a barrier") {
    Transcript heard;
    Cluster cluster;
    Broadcaster& node = cluster.join({.name = "query"});
    Subscription subscription;
    inside_listener(cluster, node, [&] {
        subscription = heard.follow(node, "table");
        node.announce("table", Action::update, "t");
    });
    CHECK(heard.awaits("table update t"));
    CHECK(heard.text() == "table update t");
}

TEST_CASE("a listener that unregisters itself and another ends the calls to both") {
    std::shared_ptr<Recorder> first;
    const auto second = std::make_shared<Recorder>();
    const auto third = std::make_shared<Recorder>();
    Cluster cluster;
    first = std::make_shared<Recorder>([&](Broadcaster& self, const std::string&) {
        CHECK(self.unregister_listener(first));
        CHECK(self.unregister_listener(second));
    });
    Broadcaster& node = cluster.join({.name = "query"});
    for (const auto& listener : {first, second, third}) node.register_listener(listener, {"cube"});
    cluster.announce_each("cube", 1, 2);
    cluster.catch_up();
    CHECK(first->text() == "cube update 1");
    CHECK(second->text().empty());
    CHECK(third->text() == numbered_updates("cube", 1, 2));
}

TEST_CASE("inside a listener, close begins closing, and what was announced before it is still sent") {
    Transcript heard;
    Cluster cluster;
    const Subscription subscription = heard.follow(cluster.join({.name = "other"}), "cube");
    Broadcaster& node = cluster.join({.name = "query"});
    inside_listener(cluster, node, [&] {
        node.announce("cube", Action::update, "last words");
        node.close(patience);
        CHECK_FALSE(node.fresh("trigger"));
    });
    CHECK(heard.awaits("cube update last words"));
    CHECK(eventually([&] { return cluster.status_of("query").name.empty(); }));
}

TEST_CASE("a listener may destroy its Broadcaster") {
    Transcript heard;
    Cluster cluster;
    auto node = std::make_unique<Broadcaster>(cluster.options({.name = "query"}));
    REQUIRE(node->wait_fresh(patience));
    const auto destroyer = std::make_shared<Recorder>([&](Broadcaster&, const std::string&) {
        node.reset();
        heard.add("destroyed");
    });
    const auto next = std::make_shared<Recorder>();
    node->register_listener(destroyer, {"cube"});
    node->register_listener(next, {"cube"});
    cluster.announce_each("cube", 1, 2);
    REQUIRE(heard.awaits("destroyed"));
    CHECK(eventually([&] { return cluster.broker().status().nodes.empty(); }));
    CHECK(eventually([&] { return destroyer.use_count() == 1; }));
    CHECK(destroyer->text() == "cube update 1");
    CHECK(next->text().empty());  // It would have been given a Broadcaster that is gone.
}

TEST_CASE("a callback may use and close its node, and what it throws is ignored") {
    Transcript calls;
    std::atomic<Broadcaster*> known = nullptr;
    Cluster cluster({.retry_limit = 1});
    Broadcaster& node = cluster.join({.name = "etl", .on_failure = [&](const Failure& failure) {
                                          if (failure.key == "2") known.load()->close();
                                          calls.add(failure.key);
                                          throw std::runtime_error("ignored");
                                      }});
    known = &node;
    const auto fail = [](const Event&) { throw std::runtime_error("disk on fire"); };
    const Subscription subscription = cluster.join({.name = "query"}).on("cube", fail, [](const Reset&) {});
    for (const std::string_view key : {"1", "2"}) {
        node.announce("cube", Action::update, key);
        REQUIRE(calls.awaits(key));
        cluster.catch_up();
    }
    CHECK(summary(node.announce("cube", Action::update, "3").receipt()) == "closed");
}

TEST_CASE("eight threads and their listeners register, unregister and notify while events flow") {
    constexpr int threads = 8;
    constexpr int rounds = 40;
    Transcript steady;
    std::atomic<int> running = 0;
    std::atomic<int> overlaps = 0;
    Cluster cluster({.ack_timeout = 1s});
    Broadcaster& node = cluster.join({.name = "busy"});
    const Subscription subscription = steady.follow(node, "cube");

    const auto meddle = [&](Broadcaster& self, const std::string& line) {
        if (++running > 1) ++overlaps;
        if (line.starts_with("cube")) {
            const auto inner = std::make_shared<Recorder>();
            self.register_listener(inner, {"inner"});
            self.notify("inner", Action::update, "k");
            self.unregister_listener(inner);
            CHECK(inner->text() == "inner update k");
        }
        --running;
    };
    const auto work = [&](const std::string& own) {
        for (int round = 0; round < rounds; ++round) {
            const auto listener = std::make_shared<Recorder>(meddle);
            CHECK(node.register_listener(listener, {"cube", own}));
            node.announce("cube", Action::update, own);
            node.notify(own, Action::drop, "k");
            CHECK(node.unregister_listener(listener));
            CHECK(listener->count(own + " drop k") == 1);
        }
        CHECK(steady.awaits("cube update " + own, rounds));
    };
    {
        std::vector<std::jthread> workers;
        workers.reserve(threads);
        for (int thread = 0; thread < threads; ++thread) workers.emplace_back(work, "own-" + std::to_string(thread));
    }
    CHECK(overlaps == 0);
    CHECK(steady.lines().size() == threads * rounds);
}

}  // namespace
}  // namespace wipecast::test
