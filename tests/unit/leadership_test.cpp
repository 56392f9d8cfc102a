#include "broker/core/leadership.hpp"

#include <doctest/doctest.h>

namespace wipecast::detail {
namespace {

using SeatRequest = Leadership::Request;

constexpr Millis test_term{3200};

Instant at_ms(int milliseconds) { return long_ago + std::chrono::hours(1) + Millis(milliseconds); }

Seat held_seat(std::string stamp, Millis length = test_term) {
    return {.stamp = std::move(stamp), .length = length, .term = 4};
}

/// Looks, finds `seat`, and returns what it would ask next.
SeatRequest after_look(Leadership& leadership, Seat seat, int time) {
    REQUIRE(leadership.request(at_ms(time)) == SeatRequest::look);
    leadership.on_seat(std::move(seat), at_ms(time));
    return Leadership(leadership).request(at_ms(time));
}

/// It asked for a vacant seat at 0, and has had no answer yet.
Leadership taking_seat() {
    Leadership leadership(test_term);
    REQUIRE(after_look(leadership, {.stamp = "a", .vacant = true, .term = 4}, 0) == SeatRequest::take);
    REQUIRE(leadership.request(at_ms(0)) == SeatRequest::take);
    return leadership;
}

Leadership holding_seat() {
    Leadership leadership = taking_seat();
    leadership.on_answer(true, at_ms(0));
    REQUIRE(leadership.spell(at_ms(0)) == 1);
    return leadership;
}

TEST_CASE("a seat is taken only after it has been seen unchanged for a whole term") {
    Leadership leadership(test_term);
    CHECK(leadership.next_request_at() <= at_ms(0));
    CHECK(after_look(leadership, held_seat("a"), 0) == SeatRequest::look);
    CHECK(leadership.next_request_at() == at_ms(60));
    CHECK(after_look(leadership, held_seat("b"), 1000) == SeatRequest::look);
    CHECK(after_look(leadership, held_seat("b"), 4199) == SeatRequest::look);
    CHECK(leadership.next_request_at() == at_ms(4200));
    CHECK(after_look(leadership, held_seat("b"), 4200) == SeatRequest::take);
    CHECK(leadership.spell(at_ms(4200)) == 0);
}

TEST_CASE("the wait for a seat counts from the answer that showed it, not from the question") {
    Leadership leadership(test_term);
    REQUIRE(leadership.request(at_ms(0)) == SeatRequest::look);
    leadership.on_seat(held_seat("a"), at_ms(1000));
    CHECK(after_look(leadership, held_seat("a"), 4199) == SeatRequest::look);
    CHECK(after_look(leadership, held_seat("a"), 4200) == SeatRequest::take);
}

TEST_CASE("a rival waits for the longer of its own term and the holder's") {
    for (const auto& [recorded, wait] : {std::pair(9000, 9000), std::pair(1000, 3200), std::pair(0, 3200)}) {
        CAPTURE(recorded);
        Leadership leadership(test_term);
        const Seat seat = held_seat("", Millis(recorded));
        CHECK(after_look(leadership, seat, 0) == SeatRequest::look);
        CHECK(after_look(leadership, seat, wait - 1) == SeatRequest::look);
        CHECK(after_look(leadership, seat, wait) == SeatRequest::take);
    }
}

TEST_CASE("a spell begins with the answer, counts from the question, and ends 2% early") {
    Leadership leadership = taking_seat();
    CHECK(leadership.spell(at_ms(1)) == 0);
    CHECK(leadership.next_request_at() == never);
    leadership.on_answer(true, at_ms(300));
    CHECK(leadership.seat().term == 5);
    CHECK(leadership.next_request_at() == at_ms(400));
    CHECK(leadership.spell(at_ms(3135)) == 1);
    CHECK(leadership.spell(at_ms(3136)) == 0);
}

TEST_CASE("a take that is refused, unanswered or answered too late begins no spell, and a look follows") {
    Leadership leadership = taking_seat();
    SUBCASE("refused") { leadership.on_answer(false, at_ms(3136)); }
    SUBCASE("unanswered") { leadership.on_failure(at_ms(3136)); }
    SUBCASE("too late") { leadership.on_answer(true, at_ms(3136)); }
    CHECK(leadership.spell(at_ms(3136)) == 0);
    CHECK(leadership.next_request_at() <= at_ms(3376));
    CHECK(leadership.request(at_ms(3376)) == SeatRequest::look);
}

TEST_CASE("a renewal lengthens the spell only if it is done and answered while the spell lasts") {
    Leadership leadership = holding_seat();
    REQUIRE(leadership.request(at_ms(400)) == SeatRequest::renew);
    SUBCASE("done") {
        leadership.on_answer(true, at_ms(3135));
        CHECK(leadership.seat().term == 5);
        CHECK(leadership.spell(at_ms(3535)) == 1);
        CHECK(leadership.spell(at_ms(3536)) == 0);
    }
    SUBCASE("done, but answered after the end") {
        leadership.on_answer(true, at_ms(3136));
        CHECK(leadership.spell(at_ms(3136)) == 0);
    }
    SUBCASE("refused") {
        leadership.on_answer(false, at_ms(401));
        CHECK(leadership.spell(at_ms(401)) == 0);
    }
    SUBCASE("unanswered") {
        leadership.on_failure(at_ms(2000));
        CHECK(leadership.next_request_at() == at_ms(2060));
        CHECK(leadership.request(at_ms(2060)) == SeatRequest::renew);
        CHECK(leadership.spell(at_ms(3136)) == 0);
    }
}

TEST_CASE("after a lapse a broker waits for its own seat like any rival, and its next spell has a new name") {
    Leadership leadership = holding_seat();
    CHECK(after_look(leadership, held_seat("ours"), 4000) == SeatRequest::look);
    REQUIRE(after_look(leadership, held_seat("ours"), 7200) == SeatRequest::take);
    REQUIRE(leadership.request(at_ms(7200)) == SeatRequest::take);
    leadership.on_answer(true, at_ms(7201));
    CHECK(leadership.spell(at_ms(7201)) == 2);
    CHECK(leadership.takes() == 2);
}

TEST_CASE("a broker that resigns releases the seat only if it still leads, and asks nothing after") {
    Leadership leadership = holding_seat();
    SUBCASE("the release is answered") {
        CHECK(leadership.resign(at_ms(10)) == SeatRequest::release);
        CHECK(leadership.spell(at_ms(10)) == 0);
        leadership.on_answer(true, at_ms(11));
        CHECK(leadership.spell(at_ms(11)) == 0);
    }
    SUBCASE("the release is not answered") {
        CHECK(leadership.resign(at_ms(10)) == SeatRequest::release);
        leadership.on_failure(at_ms(11));
    }
    SUBCASE("its spell has lapsed") { CHECK_FALSE(leadership.resign(at_ms(3136)).has_value()); }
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
