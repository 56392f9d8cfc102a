#include <algorithm>
#include <array>

#include <doctest/doctest.h>

#include "tests/staleness/trial.hpp"
#include "tests/staleness/verdict.hpp"

namespace wipecast::staleness {
namespace {

constexpr std::chrono::milliseconds short_lease{500};

TEST_CASE("under every kind of fault, caches in each language that is built have hits and serve nothing stale") {
    Contestant mixed = wipecast_contestant(short_lease);
    mixed.languages = built_languages();
    Trial trial(std::move(mixed), 1);
    trial.run(plan_faults(1, Fault::kinds, short_lease));

    const Verdict verdict = judge(trial.journal(), short_lease);
    CHECK(trial.faults_begun() == Fault::kinds);
    CHECK(verdict.hits > 0);
    CHECK(verdict.tried_every_way());
    CHECK(verdict.stale_after_settled.empty());
    CHECK(verdict.stale_a_lease_after_accepted.empty());
}

TEST_CASE("a cache that goes on serving while it is cut off is caught, by each way of reading") {
    Trial trial(wipecast_contestant(short_lease, {}, std::chrono::hours(1)), 1);
    trial.begin({.kind = Fault::Kind::swallow_all, .node = 3});

    CHECK(test::eventually([&] {
        const Verdict verdict = judge(trial.journal(), short_lease);
        return std::ranges::all_of(std::array{Way::get, Way::get_many, Way::async_get}, [&](Way way) {
            const auto by_node_3 = [&](const Entry& read) { return read.node == 3 && read.way == way; };
            return std::ranges::any_of(verdict.stale_after_settled, by_node_3) &&
                   std::ranges::any_of(verdict.stale_a_lease_after_accepted, by_node_3);
        });
    }));
}

}  // namespace
}  // namespace wipecast::staleness
