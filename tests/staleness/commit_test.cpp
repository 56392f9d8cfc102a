#include <algorithm>
#include <array>

#include <doctest/doctest.h>

#include "tests/staleness/commit_trial.hpp"
#include "tests/support/postgres_process.hpp"

namespace wipecast::staleness {
namespace {

bool server_can_be_followed() {
    static const bool can = std::stoi(test::PostgresProcess().sql("SHOW server_version_num")) >= 140000;
    if (!can) MESSAGE("follow is left out, since it needs PostgreSQL 14");
    return can;
}

bool has_every_way(const std::vector<Entry>& reads) {
    return std::ranges::all_of(std::array{Way::get, Way::get_many, Way::async_get},
                               [&](Way way) { return std::ranges::count(reads, way, &Entry::way) > 0; });
}

TEST_CASE("when writers only commit, guarded caches serve nothing stale under any kind of fault") {
    const CommitSettings settings;
    CommitTrial trial(server_can_be_followed() ? std::vector{Feed::follow, Feed::relay} : std::vector{Feed::relay},
                      settings);
    trial.run(plan_commit_faults(settings.seed, CommitFault::kinds, settings.bound()));

    for (Deployment& deployment : trial.deployments()) {
        INFO(describe(deployment.feed()), '\n', deployment.source_logs());
        const CommitVerdict verdict = trial.verdict(deployment);
        CHECK(verdict.caches.writes > 0);
        CHECK(verdict.caches.tried_every_way());
        CHECK(verdict.syncs > verdict.fenced_syncs);
        CHECK(verdict.stale_beyond_bound().empty());
        CHECK(verdict.stale_after_sync().empty());
    }
}

TEST_CASE("with the follower dead, a cache that has no guard, or serves in spite of it, is caught") {
    if (!server_can_be_followed()) return;
    CommitTrial trial({Feed::unguarded, Feed::max_stale}, {});
    trial.begin({.target = CommitFault::Target::source, .harm = CommitFault::Harm::kill});

    CHECK(test::eventually([&] { return has_every_way(trial.verdict(trial.deployments()[0]).stale_beyond_bound()); }));
    CHECK(test::eventually([&] { return has_every_way(trial.verdict(trial.deployments()[1]).stale_after_sync()); }));
}

}  // namespace
}  // namespace wipecast::staleness
