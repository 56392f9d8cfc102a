#include "broker/core/leadership.hpp"

#include <doctest/doctest.h>

namespace wipecast::detail {
namespace {

using LeaseRequest = Leadership::Request;

constexpr Millis test_term_length{3200};

Instant at_ms(int milliseconds) { return long_ago + std::chrono::hours(1) + Millis(milliseconds); }

LeaderLease lease_with(std::string stamp, Millis length = test_term_length) {
    return {.stamp = std::move(stamp), .term_length = length, .term = 4};
}

/// Looks, finds `lease`, and returns what it would ask next.
LeaseRequest after_look(Leadership& leadership, LeaderLease lease, int time) {
    REQUIRE(leadership.request(at_ms(time)) == LeaseRequest::look);
    leadership.on_lease(std::move(lease), at_ms(time));
    return Leadership(leadership).request(at_ms(time));
}

/// It asked for a vacant lease at 0, and has had no answer yet.
Leadership taking_lease() {
    Leadership leadership(test_term_length);
    REQUIRE(after_look(leadership, {.stamp = "a", .vacant = true, .term = 4}, 0) == LeaseRequest::take);
    REQUIRE(leadership.request(at_ms(0)) == LeaseRequest::take);
    return leadership;
}

Leadership holding_lease() {
    Leadership leadership = taking_lease();
    leadership.on_answer(true, at_ms(0));
    REQUIRE(leadership.held_lease(at_ms(0)) == 1);
    return leadership;
}

TEST_CASE("a lease is taken only after it has been seen unchanged for a whole term") {
    Leadership leadership(test_term_length);
    CHECK(leadership.next_request_at() <= at_ms(0));
    CHECK(after_look(leadership, lease_with("a"), 0) == LeaseRequest::look);
    CHECK(leadership.next_request_at() == at_ms(60));
    CHECK(after_look(leadership, lease_with("b"), 1000) == LeaseRequest::look);
    CHECK(after_look(leadership, lease_with("b"), 4199) == LeaseRequest::look);
    CHECK(leadership.next_request_at() == at_ms(4200));
    CHECK(after_look(leadership, lease_with("b"), 4200) == LeaseRequest::take);
    CHECK(leadership.held_lease(at_ms(4200)) == 0);
}

TEST_CASE("the wait for a lease counts from the answer that showed it, not from the question") {
    Leadership leadership(test_term_length);
    REQUIRE(leadership.request(at_ms(0)) == LeaseRequest::look);
    leadership.on_lease(lease_with("a"), at_ms(1000));
    CHECK(after_look(leadership, lease_with("a"), 4199) == LeaseRequest::look);
    CHECK(after_look(leadership, lease_with("a"), 4200) == LeaseRequest::take);
}

TEST_CASE("a rival waits for the longer of its own term and the holder's") {
    for (const auto& [recorded, wait] : {std::pair(9000, 9000), std::pair(1000, 3200), std::pair(0, 3200)}) {
        CAPTURE(recorded);
        Leadership leadership(test_term_length);
        const LeaderLease lease = lease_with("", Millis(recorded));
        CHECK(after_look(leadership, lease, 0) == LeaseRequest::look);
        CHECK(after_look(leadership, lease, wait - 1) == LeaseRequest::look);
        CHECK(after_look(leadership, lease, wait) == LeaseRequest::take);
    }
}

TEST_CASE("a term begins with the answer, counts from the question, and ends 2% early") {
    Leadership leadership = taking_lease();
    CHECK(leadership.held_lease(at_ms(1)) == 0);
    CHECK(leadership.next_request_at() == never);
    leadership.on_answer(true, at_ms(300));
    CHECK(leadership.lease().term == 5);
    CHECK(leadership.next_request_at() == at_ms(400));
    CHECK(leadership.held_lease(at_ms(3135)) == 1);
    CHECK(leadership.held_lease(at_ms(3136)) == 0);
}

TEST_CASE("a take that is refused, unanswered or answered too late begins no term, and a look follows") {
    Leadership leadership = taking_lease();
    SUBCASE("refused") { leadership.on_answer(false, at_ms(3136)); }
    SUBCASE("unanswered") { leadership.on_failure(at_ms(3136)); }
    SUBCASE("too late") { leadership.on_answer(true, at_ms(3136)); }
    CHECK(leadership.held_lease(at_ms(3136)) == 0);
    CHECK(leadership.next_request_at() <= at_ms(3376));
    CHECK(leadership.request(at_ms(3376)) == LeaseRequest::look);
}

TEST_CASE("a renewal lengthens the term only if it is done and answered while the term lasts") {
    Leadership leadership = holding_lease();
    REQUIRE(leadership.request(at_ms(400)) == LeaseRequest::renew);
    SUBCASE("done") {
        leadership.on_answer(true, at_ms(3135));
        CHECK(leadership.lease().term == 5);
        CHECK(leadership.held_lease(at_ms(3535)) == 1);
        CHECK(leadership.held_lease(at_ms(3536)) == 0);
    }
    SUBCASE("done, but answered after the end") {
        leadership.on_answer(true, at_ms(3136));
        CHECK(leadership.held_lease(at_ms(3136)) == 0);
    }
    SUBCASE("refused") {
        leadership.on_answer(false, at_ms(401));
        CHECK(leadership.held_lease(at_ms(401)) == 0);
    }
    SUBCASE("unanswered") {
        leadership.on_failure(at_ms(2000));
        CHECK(leadership.next_request_at() == at_ms(2060));
        CHECK(leadership.request(at_ms(2060)) == LeaseRequest::renew);
        CHECK(leadership.held_lease(at_ms(3136)) == 0);
    }
}

TEST_CASE("after a lapse a broker waits for its own lease like any rival, and its next term has a new name") {
    Leadership leadership = holding_lease();
    CHECK(after_look(leadership, lease_with("ours"), 4000) == LeaseRequest::look);
    REQUIRE(after_look(leadership, lease_with("ours"), 7200) == LeaseRequest::take);
    REQUIRE(leadership.request(at_ms(7200)) == LeaseRequest::take);
    leadership.on_answer(true, at_ms(7201));
    CHECK(leadership.held_lease(at_ms(7201)) == 2);
    CHECK(leadership.takes() == 2);
}

TEST_CASE("a broker that resigns releases the lease only if it still leads, and asks nothing after") {
    Leadership leadership = holding_lease();
    SUBCASE("the release is answered") {
        CHECK(leadership.resign(at_ms(10)) == LeaseRequest::release);
        CHECK(leadership.held_lease(at_ms(10)) == 0);
        leadership.on_answer(true, at_ms(11));
        CHECK(leadership.held_lease(at_ms(11)) == 0);
    }
    SUBCASE("the release is not answered") {
        CHECK(leadership.resign(at_ms(10)) == LeaseRequest::release);
        leadership.on_failure(at_ms(11));
    }
    SUBCASE("its term has lapsed") { CHECK_FALSE(leadership.resign(at_ms(3136)).has_value()); }
    CHECK(leadership.next_request_at() == never);
}

TEST_CASE("a standby sends a hello away, has a session rejoin, and lets a goodbye pass") {
    const BrokerStatus status{.role = BrokerRole::standby, .reason = "another leads"};
    const auto answer_to = [&](auto body) { return answer_as_standby({.run = 5, .session = 6, .body = body}, status); };

    const auto standby = std::get<Standby>(answer_to(Hello{.attempt = 3}).value().body);
    CHECK(standby.attempt == 3);
    CHECK(standby.broker.reason == "another leads");
    const auto rejoin = std::get<Rejoin>(answer_to(Heartbeat{1}).value().body);
    CHECK(rejoin.run == 5);
    CHECK(rejoin.session == 6);
    CHECK_FALSE(answer_to(Goodbye{}).has_value());
}

}  // namespace
}  // namespace wipecast::detail
