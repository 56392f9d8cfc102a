#include "broker/core/run_controller.hpp"

#include <doctest/doctest.h>

#include "broker/runtime/submissions.hpp"

namespace wipecast::detail {
namespace {

/// One broker of a group, whose election the test decides.
struct ControlledRuns : Election {
    std::uint64_t held = 0;
    std::uint64_t ids = 0;
    Instant time = long_ago + std::chrono::hours(1);
    RunController runs{{}, this, [this] { return ++ids; }, false, time};

    std::uint64_t lease_id(Instant /*now*/) override { return held; }
    Instant leads_until() override { return time + Millis(100); }
    Standing standing(Instant /*now*/) override { return {.term = 4, .reason = held != 0 ? "" : "another leads"}; }

    RunEffects take_effects() { return std::exchange(runs.effects(), {}); }
    RunEffects say(Hello hello) {
        runs.on_message({{.route = "n1"}, NodeMessage{.secret = 1, .body = std::move(hello)}}, time);
        return take_effects();
    }
    RunEffects set_lease(std::uint64_t id) {
        held = id;
        runs.on_deadline(time);
        return take_effects();
    }
    RunEffects lead() {
        REQUIRE(set_lease(7).begin_run.has_value());
        runs.on_run_begun({.history = 5, .earlier_lease = Millis(9000)}, time);
        return take_effects();
    }
    /// The code of the error, if there is one.
    Code announce() {
        Submission submission;
        submission.add("cube", 1, "sales");
        try {
            runs.announce_own(submission.chunks(), "test", time);
        } catch (const Error& error) {
            return error.code();
        }
        return Code::none;
    }
};

TEST_CASE_FIXTURE(ControlledRuns, "a standby logs its reason once, and takes neither a node nor an announcement") {
    CHECK(set_lease(0).diagnostics.at(0).message == "standing by: another leads");
    CHECK(set_lease(0).diagnostics.empty());
    CHECK(std::get<Standby>(say({.name = "a"}).replies.at(0).message.body).broker.reason == "another leads");
    CHECK(announce() == Code::no_leader);
    CHECK(runs.next_deadline() == never);
}

TEST_CASE_FIXTURE(ControlledRuns, "a hello that comes while the log is read waits for the run, if that will come") {
    CHECK(set_lease(7).begin_run.value().lease_id == 7);
    CHECK(say({.name = "a"}).replies.empty());
    CHECK_FALSE(runs.take_early_hello().has_value());
    bool kept = true;
    SUBCASE("the run begins") {}
    SUBCASE("the store fails, so later hellos are sent away") {
        runs.set_store_trouble("no room");
        CHECK(std::get<Standby>(say({.name = "b"}).replies.at(0).message.body).broker.reason == "no room");
    }
    SUBCASE("the allow-list changes") {
        runs.on_allow_list_changed({});
        kept = false;
    }
    SUBCASE("the lease is lost and won again") {
        const RunEffects effects = set_lease(8);
        CHECK((effects.abandon_run && effects.begin_run.value().lease_id == 8));
        kept = false;
    }
    runs.on_run_begun({.history = 5}, time);
    CHECK(runs.take_early_hello().has_value() == kept);
}

TEST_CASE_FIXTURE(ControlledRuns, "a run begins with an empty commit, which keeps the longer lease of an earlier run") {
    const Commit first = lead().commit.value();
    CHECK(first.records.empty());
    CHECK(first.longest_lease == Millis(9000));
    CHECK(runs.status(time).broker.term == 4);
}

TEST_CASE_FIXTURE(ControlledRuns, "a commit that ends after the term is not accepted, and the nodes are dismissed") {
    lead();
    REQUIRE(std::holds_alternative<Welcome>(say({.attempt = 1, .id = 1, .name = "a"}).replies.at(0).message.body));
    REQUIRE(announce() == Code::none);
    REQUIRE(take_effects().commit.value().records.size() == 1);

    held = 0;
    CHECK(runs.status(time).broker.role == BrokerRole::standby);
    runs.on_committed(1, time);
    const RunEffects effects = take_effects();
    CHECK(effects.abandon_run);
    CHECK(effects.own_accepted == 0);
    CHECK(effects.own_closed.value().code() == Code::no_leader);
    CHECK(std::holds_alternative<Rejoin>(effects.replies.at(0).message.body));
}

TEST_CASE_FIXTURE(ControlledRuns, "a node that has seen more than the log ends the run, and a new history begins") {
    lead();
    REQUIRE(announce() == Code::none);
    const RunEffects effects = say({.attempt = 1, .id = 1, .name = "a", .history = 5, .run = 99, .position = 9});
    CHECK((effects.abandon_run && !effects.commit));
    CHECK(effects.begin_run.value().new_history);
    CHECK(effects.own_closed.value().code() == Code::reset);
    CHECK(announce() == Code::unavailable);

    runs.on_run_begun({.history = 6}, time);
    CHECK(runs.trouble(time) == "");
}

TEST_CASE("a submission that is closed has the code of its cause") {
    Submissions submissions;
    Receipt last;
    submissions.follow(1, 1, {[&](const Receipt& receipt) { last = receipt; }});
    submissions.close_all("it stopped leading", Code::no_leader);
    CHECK(last.state == Receipt::State::closed);
    CHECK(last.code == Code::no_leader);
}

}  // namespace
}  // namespace wipecast::detail
