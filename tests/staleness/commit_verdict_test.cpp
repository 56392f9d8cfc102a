#include "tests/staleness/commit_verdict.hpp"

#include <doctest/doctest.h>

namespace wipecast::staleness {
namespace {

Clock::time_point at_second(int number) { return Clock::time_point(std::chrono::seconds(number)); }

/// Whether a read of version 0 is stale beyond a bound of 10, and after a sync, when version 1 is committed at 100.
std::string staleness_at(int time, const std::vector<SettledSync>& syncs) {
    const CommitVerdict verdict =
        judge_commits({{.at = at_second(time)}}, {{.at = at_second(100), .version = 1, .kind = Entry::Kind::committed}},
                      syncs, std::chrono::seconds(10));
    return std::to_string(verdict.stale_beyond_bound().size()) + ' ' +
           std::to_string(verdict.stale_after_sync().size());
}

TEST_CASE("a commit that nobody announces makes reads stale once the bound has passed") {
    CHECK(staleness_at(110, {}) == "0 0");
    CHECK(staleness_at(111, {}) == "1 0");
}

TEST_CASE("a commit counts from the first sync to settle of those that were asked for after it") {
    CHECK(staleness_at(105, {{at_second(99), at_second(102)}}) == "0 0");
    CHECK(staleness_at(105, {{at_second(101), at_second(106)}}) == "0 0");
    CHECK(staleness_at(105, {{at_second(101), at_second(104)}}) == "0 1");
    CHECK(staleness_at(105, {{at_second(102), at_second(103)}, {at_second(101), at_second(150)}}) == "0 1");
}

TEST_CASE("between faults means that none is in force, and none has been for the time of recovery") {
    const std::vector<Span> faults{
        {at_second(10), at_second(30)}, {at_second(12), at_second(15)}, {at_second(33), at_second(40)}};
    const std::vector<Span> spans = spans_between(faults, {at_second(0), at_second(60)}, std::chrono::seconds(5));
    for (int time = -1; time <= 61; ++time) {
        const bool between = (time >= 0 && time < 10) || (time >= 45 && time < 60);
        CHECK_MESSAGE(hit_rate({{.at = at_second(time)}}, spans).reads == (between ? 1U : 0U), time);
    }
    CHECK(hit_rate({{.at = at_second(1)}, {.at = at_second(2), .kind = Entry::Kind::failed}}, spans).percent() == 50);
}

}  // namespace
}  // namespace wipecast::staleness
