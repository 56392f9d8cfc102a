#include <sstream>

#include <doctest/doctest.h>

#include "tests/staleness/failover_report.hpp"
#include "tests/staleness/failover_trial.hpp"
#include "tests/staleness/workload.hpp"

namespace wipecast::staleness {

TEST_CASE("through every kind of failover, each event is applied once and nothing stale is served") {
    using enum Failover::Kind;
    // At this pace the default log outlasts the longest stall that the trial would wait for.
    FailoverTrial trial({"--term=1s", "--lease=500ms"}, 500, 1);
    for (const Failover::Kind kind : {kill, freeze, swallow, refuse, stop}) trial.fail_over(kind);
    trial.drain();

    const FailoverVerdict verdict = trial.verdict();
    std::ostringstream report;
    print_report(report, trial.failovers(), verdict);
    INFO(report.str(), trial.broker_logs());
    REQUIRE(verdict.passed());
    for (const std::optional<Clock::duration>& outage : verdict.outages) CHECK(outage.has_value());

    // The same nodes would have told of a repeat, and of a reset of their caches.
    Broadcaster meddler({.broker = trial.addresses()});
    meddler.announce(numbered_entity, Action::update, "0");
    meddler.announce_reset(cached_entity);
    CHECK(test::eventually([&] {
        const FailoverVerdict spoiled = trial.verdict();
        return spoiled.applied_twice == node_count && spoiled.resets >= node_count && !spoiled.passed();
    }));
    trial.stop();
}

}  // namespace wipecast::staleness
