// The long form of the staleness check, which tools/staleness builds and runs.

// The support library reports through doctest, so the trials run as a test case.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <future>
#include <iomanip>
#include <iostream>
#include <map>
#include <optional>

#include <CLI/CLI.hpp>

#include "tests/staleness/commit_report.hpp"
#include "tests/staleness/failover_report.hpp"
#include "tests/staleness/failover_trial.hpp"
#include "tests/staleness/trial.hpp"
#include "tests/staleness/verdict.hpp"

namespace wipecast::staleness {
namespace {

struct Settings {
    std::uint64_t seed = 1;
    bool commits = false;
    Traffic traffic = CommitSettings().traffic;
    std::optional<std::size_t> faults;
    std::size_t failovers = 0;
    std::optional<int> lease_ms;
    bool languages = false;
    bool no_redis = false;
    bool trace = false;
    std::vector<std::string> broker_flags;
};
Settings settings;

std::chrono::milliseconds chosen_lease() {
    return std::chrono::milliseconds(settings.lease_ms.value_or(settings.commits ? 500 : 1000));
}

struct Score {
    std::string name;
    std::size_t faults = 0;
    Clock::time_point started;
    Verdict verdict;
};

/// A trial that fails ends its rival too, so that the error is seen at once.
Score compete(const std::string& name, Trial& trial, const std::vector<Fault>& plan, std::stop_source& failed) {
    try {
        trial.run(plan, failed.get_token());
    } catch (...) {
        failed.request_stop();
        throw;
    }
    return {name, trial.faults_begun(), trial.started(), judge(trial.journal(), chosen_lease())};
}

void print_table(const std::vector<Score>& scores) {
    const auto row = [&](const std::string& label, const auto& cell) {
        std::cout << std::left << std::setw(48) << label << std::right;
        for (const Score& score : scores) std::cout << std::setw(10) << cell(score);
        std::cout << '\n';
    };
    row("", [](const Score& score) { return score.name; });
    row("faults", [](const Score& score) { return score.faults; });
    row("reads", [](const Score& score) { return score.verdict.reads; });
    for (std::size_t way = 0; way < way_names.size(); ++way) {
        row(std::string("  through ") + way_names.at(way),
            [&](const Score& score) { return score.verdict.reads_by_way.at(way); });
    }
    row("hits", [](const Score& score) { return score.verdict.hits; });
    row("writes", [](const Score& score) { return score.verdict.writes; });
    row("writes abandoned", [](const Score& score) { return score.verdict.abandoned_writes; });
    row("stale after the write was confirmed",
        [](const Score& score) { return score.verdict.stale_after_settled.size(); });
    row("stale over a lease after it was accepted",
        [](const Score& score) { return score.verdict.stale_a_lease_after_accepted.size(); });
    row("stale over a lease after it was committed",
        [](const Score& score) { return score.verdict.stale_a_lease_after_committed.size(); });
}

void print_trace(const std::vector<Fault>& plan, const Score& score) {
    std::multimap<Clock::time_point, std::string> lines;
    for (const Fault& fault : plan) lines.emplace(score.started + fault.begins, describe(fault));
    const auto add = [&](const std::vector<Entry>& reads, const char* how) {
        for (const Entry& read : reads) {
            const auto time = std::chrono::floor<std::chrono::milliseconds>(read.at - score.started);
            lines.emplace(read.at, std::to_string(time.count()) + " ms: " + describe(read) + ", stale " + how);
        }
    };
    add(score.verdict.stale_after_settled, "after confirmed");
    add(score.verdict.stale_a_lease_after_accepted, "a lease after accepted");
    add(score.verdict.stale_a_lease_after_committed, "a lease after committed");
    for (const auto& [time, line] : lines) std::cout << score.name << ' ' << line << '\n';
}

void compare_with_redis() {
    const std::chrono::milliseconds lease = chosen_lease();
    const std::vector<Fault> plan = plan_faults(settings.seed, settings.faults.value_or(120), lease);
    std::cerr << "seed " << settings.seed << ", lease " << lease.count() << " ms: this takes about "
              << std::chrono::ceil<std::chrono::seconds>(plan.back().ends + 2 * lease).count() << " s\n";

    // First, so that a bad broker flag is reported at once.
    Contestant wipecast = wipecast_contestant(lease, settings.broker_flags);
    if (settings.languages) wipecast.languages = {"python", "java", "js"};
    Trial wipecast_trial(std::move(wipecast), settings.seed);
    std::stop_source failed;
    std::future<Score> redis;
    if (!settings.no_redis) {
        redis = std::async(std::launch::async, [&] {
            Trial redis_trial(redis_contestant(lease), settings.seed);
            return compete("Redis", redis_trial, plan, failed);
        });
    }
    std::vector<Score> scores{compete("Wipecast", wipecast_trial, plan, failed)};
    if (redis.valid()) scores.push_back(redis.get());

    if (settings.trace) {
        for (const Score& score : scores) print_trace(plan, score);
    }
    print_table(scores);
    CHECK(scores.front().verdict.tried_every_way());
    CHECK(scores.front().verdict.stale_after_settled.empty());
    CHECK(scores.front().verdict.stale_a_lease_after_accepted.empty());
}

void check_commits() {
    constexpr double least_percent_of_hits = 90;
    const CommitSettings chosen{settings.seed, chosen_lease(), chosen_lease(), settings.broker_flags, settings.traffic};
    const std::vector<CommitFault> plan =
        plan_commit_faults(chosen.seed, settings.faults.value_or(204), chosen.bound());
    std::cerr << "seed " << chosen.seed << ", lease and max-lag " << chosen.lease.count()
              << " ms each: this takes over " << std::chrono::ceil<std::chrono::seconds>(plan.back().ends).count()
              << " s\n";
    std::vector feeds{Feed::follow, Feed::relay, Feed::unguarded};
    if (!settings.no_redis) feeds.push_back(Feed::redis);
    CommitTrial trial(feeds, chosen);
    trial.run(plan);

    const std::vector<CommitScore> scores = score(trial, chosen.bound());
    if (settings.trace) print_trace(std::cout, trial, plan, scores, chosen.bound());
    print_report(std::cout, plan.size(), scores);
    for (const CommitScore& each : scores) {
        INFO(describe(each.feed));
        if (each.feed == Feed::unguarded) {
            CHECK_MESSAGE(!each.verdict.stale_beyond_bound().empty(), "these faults were too few to prove anything");
        } else if (each.feed != Feed::redis) {
            CHECK(each.verdict.caches.tried_every_way());
            CHECK(each.verdict.syncs > each.verdict.fenced_syncs);
            CHECK(each.verdict.stale_beyond_bound().empty());
            CHECK(each.verdict.stale_after_sync().empty());
            CHECK(each.between_faults.percent() >= least_percent_of_hits);
        }
    }
}

void check_failovers() {
    constexpr unsigned events_per_second = 2000;
    const std::vector<Failover::Kind> plan = plan_failovers(settings.failovers);
    std::cerr << "seed " << settings.seed << ": filling the log, and then " << plan.size() << " faults\n";
    FailoverTrial trial(settings.broker_flags, events_per_second, settings.seed);
    trial.fill_log();
    for (const Failover::Kind kind : plan) {
        std::cerr << trial.failovers().size() + 1 << ": " << describe(kind) << '\n';
        trial.fail_over(kind);
    }
    trial.drain();
    trial.stop();

    const FailoverVerdict verdict = trial.verdict();
    if (settings.trace) {
        std::cout << trial.broker_logs();
        print_trace(std::cout, trial.failovers(), verdict);
    }
    print_report(std::cout, trial.failovers(), verdict);
    CHECK(verdict.passed());
    CHECK(verdict.caches.tried_every_way());
}

TEST_CASE("Wipecast serves no stale read") {
    if (settings.commits) return check_commits();
    settings.failovers > 0 ? check_failovers() : compare_with_redis();
}

}  // namespace
}  // namespace wipecast::staleness

int main(int argc, char** argv) {
    using wipecast::staleness::settings;
    CLI::App app("Counts the stale reads of Wipecast and of Redis Pub/Sub under the same faults.", "tools/staleness");
    app.option_defaults()->always_capture_default();
    app.add_option("--seed", settings.seed, "Fixes the faults, and the keys that are read and written");
    app.add_flag("--commits", settings.commits, "Writers only commit to PostgreSQL, and sources announce for them");
    app.add_option("--divide-load", settings.traffic.divisor, "With --commits: divides the keys, reads and writes")
        ->check(CLI::IsMember({1, 2, 4, 8}))
        ->needs("--commits");
    app.add_option("--faults", settings.faults, "How many; 120, or 204 with --commits")->check(CLI::Range(1, 10'000));
    app.add_option("--lease-ms", settings.lease_ms,
                   "The lease, and the faults' scale; 1000, or with --commits 500, which is also max-lag")
        ->check(CLI::Range(100, 10'000));
    app.add_flag("--languages", settings.languages, "Three of the five nodes are in Python, Java and Node.js")
        ->excludes("--commits");
    app.add_flag("--no-redis", settings.no_redis, "Run Wipecast alone");
    app.add_flag("--trace", settings.trace, "Also print each fault and each stale read, in order");
    app.add_option("--failovers", settings.failovers,
                   "Instead, fail the leader of two brokers on PostgreSQL this often, with planned stops between")
        ->check(CLI::Range(1, 1000))
        ->default_str("")
        ->excludes("--commits", "--faults", "--languages", "--lease-ms", "--no-redis");
    app.add_option("BROKER_FLAG", settings.broker_flags, "After --, more flags for wipecast-broker")->default_str("");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : 2;
    }
    doctest::Context context;
    context.setOption("minimal", true);
    return context.run();
}
