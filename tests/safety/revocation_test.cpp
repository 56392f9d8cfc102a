#include "tests/inproc/transcript.hpp"
#include "tests/safety/checks.hpp"
#include "tests/safety/keyed_broker.hpp"
#include "tests/safety/raw_peer.hpp"

namespace wipecast::test {
namespace {

TEST_CASE("a revoked key gets no later event on its open connections, by broadcast or retransmission") {
    KeyedBroker keyed{{"root", "admin"}, {"spy", "announce"}};
    Transcript heard;
    Broadcaster root(keyed.options("root"));
    const Subscription subscription = heard.follow(root, "cube");
    REQUIRE(root.wait_fresh(patience));
    RawPeer spy(keyed.options("spy"));
    spy.open_events(keyed.broker().events_endpoint());
    REQUIRE(eventually([&] { return !spy.broadcasts().empty(); }));
    REQUIRE(spy.hello(7).empty());
    spy.subscribe("cube");
    REQUIRE(try_update(root, "cube", "before") == "accepted");
    // It never acks, so it gets the event both ways.
    spy.await<detail::Events>();
    REQUIRE(holds(spy.replies(), "before"));
    REQUIRE(eventually([&] { return holds(spy.broadcasts(), "before"); }));

    check_holds(keyed.reload(keyed.list_of({{"root", "admin"}})), "reloaded");
    REQUIRE(try_update(root, "cube", "after-1") == "accepted");
    keyed.broker().process().wait_for_err("refused public key");
    spy.send(detail::Ack{.number = 1, .entities = {{.entity = "cube", .missing_through = 2}}});
    spy.send(detail::Heartbeat{1});
    spy.send(detail::Announce{1, {raw_update(1, "cube", "forged")}});
    // This outlasts its grant, and so an ack timeout.
    REQUIRE(root.announce("cube", Action::update, "after-2").wait(patience).settled());
    check_holds(spy.hello(7), "no longer on the allow-list");
    check_holds(spy.hello(8), "no longer on the allow-list");

    REQUIRE(heard.awaits("cube update after-2"));
    CHECK(heard.text() == "cube update before; cube update after-1; cube update after-2");
    CHECK_FALSE(holds(spy.replies() + spy.broadcasts(), "after-"));
}

TEST_CASE("a revocation costs other nodes no event, and a key that comes back catches up") {
    const std::vector<ListEntry> everyone{{"steady", "listen"}, {"etl", "announce"}, {"revoked", "listen"}};
    KeyedBroker keyed{everyone[0], everyone[1], everyone[2]};
    Transcript steady_heard;
    Transcript revoked_heard;
    Broadcaster steady(keyed.options("steady"));
    Broadcaster revoked(keyed.options("revoked"));
    Broadcaster etl(keyed.options("etl"));
    const Subscription steadily = steady_heard.follow(steady, "cube");
    const Subscription for_now = revoked_heard.follow(revoked, "cube");
    REQUIRE(steady.wait_fresh(patience));
    REQUIRE(revoked.wait_fresh(patience));

    for (int number = 1; number <= 400; ++number) {
        if (number == 201) keyed.reload(keyed.list_of({everyone[0], everyone[1]}));
        REQUIRE(try_update(etl, "cube", std::to_string(number)) == "accepted");
    }
    REQUIRE(steady_heard.awaits("cube update 400"));
    CHECK(steady_heard.text() == numbered_updates("cube", 1, 400));
    CHECK(eventually([&] { return !revoked.fresh("cube"); }));
    CHECK(revoked_heard.lines().size() <= 200);

    keyed.reload(keyed.list_of(everyone));
    REQUIRE(revoked_heard.awaits("cube update 400"));
    CHECK(revoked_heard.text() == numbered_updates("cube", 1, 400));
}

TEST_CASE("a new role holds on an open connection, and a bad list changes nothing") {
    KeyedBroker keyed{{"etl", "announce"}};
    Broadcaster etl(keyed.options("etl"));
    REQUIRE(try_update(etl, "cube", "k") == "accepted");

    const std::string complaint = keyed.reload(keyed.list_of({{"etl", "listen"}, {"new", "admn"}}));
    check_holds(complaint, "keeping the old allow-list");
    check_holds(complaint, "line 8: role: unknown role \"admn\"; did you mean admin?");
    CHECK(try_update(etl, "cube", "k") == "accepted");

    keyed.reload(keyed.list_of({{"etl", "listen"}, {"new", "admin"}}));
    check_holds(try_update(etl, "cube", "k"), "may only listen");
    CHECK(Broadcaster(keyed.options("new")).status(patience).broker.counters.events == 2);
}

}  // namespace
}  // namespace wipecast::test
