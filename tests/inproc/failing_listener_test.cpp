// Listeners that throw, or take their time.

#include <atomic>
#include <memory>
#include <stdexcept>

#include <doctest/doctest.h>

#include "tests/inproc/cluster.hpp"
#include "tests/inproc/gate.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a listener that throws once is called again, alone, before any later event") {
    Cluster cluster({.ack_timeout = short_ack_timeout});
    Broadcaster& node = cluster.join({.name = "query"});
    const auto thrower = std::make_shared<Recorder>(throw_at("cube update 2", 1));
    const auto other = std::make_shared<Recorder>();
    node.register_listener(thrower, {"cube"});
    node.register_listener(other, {"cube"});
    cluster.announce_each("cube", 1, 3);
    cluster.catch_up();
    CHECK(thrower->text() == "cube update 1; cube update 2; cube update 2; cube update 3");
    CHECK(other->text() == numbered_updates("cube", 1, 3));
    CHECK(cluster.status_of("query").retransmissions >= 1);
    CHECK(cluster.broker().failures().empty());
}

TEST_CASE("a listener that always throws gets three attempts, then one failure record and one reset") {
    Transcript told;
    Transcript elsewhere;
    Cluster cluster({.ack_timeout = short_ack_timeout});
    Broadcaster& node = cluster.join({.name = "query"});
    const auto before = std::make_shared<Recorder>();
    const auto thrower = std::make_shared<Recorder>(throw_at("cube update sales", always));
    const auto after = std::make_shared<Recorder>();
    for (const auto& listener : {before, thrower, after}) node.register_listener(listener, {"cube"});
    const Subscription healthy = elsewhere.follow(cluster.join({.name = "healthy"}), "cube");
    Broadcaster& etl = cluster.join({.name = "etl", .on_failure = [&](const Failure& failure) {
                                         told.add(failure.node + ' ' + failure.entity + ' ' + failure.key);
                                     }});

    REQUIRE(etl.announce("cube", Action::update, "sales").wait_accepted(patience).accepted());
    cluster.catch_up();
    CHECK(thrower->text() == "cube update sales; cube update sales; cube update sales; reset cube");
    CHECK(before->text() == "cube update sales; reset cube");
    CHECK(after->text() == "cube update sales; reset cube");
    CHECK(elsewhere.text() == "cube update sales");

    const std::vector<Failure> failures = cluster.broker().failures();
    REQUIRE(failures.size() == 1);
    CHECK(failures[0].node == "query");
    CHECK(failures[0].key == "sales");
    CHECK(failures[0].sequence == 1);
    CHECK(failures[0].attempts == 3);
    CHECK(contains(failures[0].reason, "disk on fire"));
    CHECK(cluster.counters().resets == 1);
    CHECK(told.awaits("query cube sales"));

    cluster.announce("cube", "later");
    cluster.catch_up();
    CHECK(thrower->lines().back() == "cube update later");
    CHECK(node.fresh("cube"));
    CHECK(told.lines().size() == 1);
}

TEST_CASE("the retry limit counts attempts in all") {
    unsigned limit = 0;
    SUBCASE("one") { limit = 1; }
    SUBCASE("two") { limit = 2; }
    Cluster cluster({.ack_timeout = 2 * short_ack_timeout, .retry_limit = limit});
    const auto thrower = std::make_shared<Recorder>(throw_at("cube update k", always));
    cluster.join({.name = "query"}).register_listener(thrower, {"cube"});
    cluster.announce("cube", "k");
    REQUIRE(thrower->awaits("reset cube"));
    CHECK(thrower->count("cube update k") == limit);
}

TEST_CASE("whatever a listener throws is recorded as valid text of bounded length") {
    Recorder::Reaction reaction;
    SUBCASE("not an exception") {
        reaction = [](Broadcaster&, const std::string& line) {
            if (line != "reset cube") std::rethrow_exception(std::make_exception_ptr(42));
        };
    }
    SUBCASE("a long message that is not UTF-8") {
        reaction = [](Broadcaster&, const std::string& line) {
            if (line != "reset cube") throw std::runtime_error("\xff" + std::string(2 << 20, '\xc3'));
        };
    }
    Cluster cluster({.retry_limit = 1});
    const auto thrower = std::make_shared<Recorder>(reaction);
    cluster.join({.name = "query"}).register_listener(thrower, {"cube"});
    cluster.announce("cube", "k");
    REQUIRE(thrower->awaits("reset cube"));
    const std::vector<Failure> failures = cluster.writer().failures(patience);
    REQUIRE(failures.size() == 1);
    CHECK_NOTHROW(check_key(failures[0].reason));
    CHECK(cluster.counters().malformed == 0);
}

TEST_CASE("while an entity waits for another attempt, its later events wait and other entities go on") {
    Cluster cluster;
    const auto listener = std::make_shared<Recorder>(throw_at("cube update 1", always));
    cluster.join({.name = "query"}).register_listener(listener, {"cube", "table"});
    cluster.announce_each("cube", 1, 2);
    REQUIRE(listener->awaits("cube update 1"));
    cluster.announce_each("table", 1, 3);
    REQUIRE(listener->awaits("table update 3"));
    CHECK(listener->count("cube update 2") == 0);
    CHECK(listener->count("reset cube") == 0);
}

TEST_CASE("a reset that throws is tried again, and the entity is not fresh until it works") {
    std::atomic<bool> broken = true;
    Cluster cluster({.ack_timeout = short_ack_timeout, .retry_limit = 1});
    Broadcaster& node = cluster.join({.name = "query"});
    const auto listener = std::make_shared<Recorder>([&](Broadcaster&, const std::string&) {
        if (broken) throw std::runtime_error("disk on fire");
    });
    const auto other = std::make_shared<Recorder>();
    node.register_listener(listener, {"cube"});
    node.register_listener(other, {"cube", "table"});
    cluster.announce("cube", "1");
    REQUIRE(listener->awaits("reset cube", 2));
    CHECK_FALSE(node.fresh("cube"));
    CHECK(node.fresh("table"));
    CHECK(eventually([&] { return contains(cluster.status_of("query").reason, "disk on fire"); }));

    broken = false;
    CHECK(node.wait_fresh(patience));
    cluster.announce("cube", "2");
    REQUIRE(other->awaits("cube update 2"));
    CHECK(other->text() == "cube update 1; reset cube; cube update 2");
}

TEST_CASE("a slow listener costs no attempts, and holds up no other node") {
    Options options{.name = "slow"};
    SUBCASE("with room in its inbox") {}
    SUBCASE("with its inbox full") { options.inbox_bytes = 1; }
    Gate gate;
    Transcript quick;
    Cluster cluster({.ack_timeout = short_ack_timeout});
    const auto slow = std::make_shared<Recorder>([&](Broadcaster&, const std::string&) { gate.pass(); });
    cluster.join(options).register_listener(slow, {"cube"});
    const Subscription subscription = quick.follow(cluster.join({.name = "quick"}), "cube");
    cluster.announce_each("cube", 1, 200);
    REQUIRE(quick.awaits("cube update 200"));

    // Three attempts would have taken seven timeouts.
    REQUIRE(eventually([&] { return cluster.status_of("slow").lag > 8 * short_ack_timeout; }));
    CHECK(cluster.status_of("slow").lag_events == 200);
    gate.open();
    cluster.catch_up();
    CHECK(slow->text() == numbered_updates("cube", 1, 200));
    CHECK(cluster.broker().failures().empty());
}

TEST_CASE("a stuck listener ends the node's freshness, and the callback says why") {
    Gate gate;
    Transcript freshness;
    Cluster cluster({.lease = 450ms});
    Broadcaster& node = cluster.join({.name = "query", .on_freshness = [&](const Freshness& now) {
                                          freshness.add(now.fresh ? "fresh" : "not fresh: " + now.reason);
                                      }});
    node.register_listener(std::make_shared<Recorder>([&](Broadcaster&, const std::string&) { gate.pass(); }),
                           {"cube"});
    REQUIRE(freshness.awaits("fresh"));
    const Ticket ticket = cluster.announce("cube", "k");
    CHECK(summary(ticket.wait(patience)) == "0 applied, query fenced");
    CHECK_FALSE(node.fresh("cube"));
    CHECK(eventually([&] { return contains(freshness.lines().back(), "cube"); }));
    gate.open();
    CHECK(eventually([&] { return freshness.lines().back() == "fresh"; }));
}

}  // namespace
}  // namespace wipecast::test
