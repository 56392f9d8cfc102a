#include "tests/staleness/commit_report.hpp"

#include <iomanip>
#include <map>

namespace wipecast::staleness {

std::vector<CommitScore> score(CommitTrial& trial, Clock::duration bound) {
    const std::vector<Span> between = trial.between_faults(bound);
    std::vector<CommitScore> scores;
    for (Deployment& deployment : trial.deployments()) {
        const std::vector<Entry>& reads = deployment.reads();
        CommitScore& each = scores.emplace_back();
        each.feed = deployment.feed();
        each.verdict = trial.verdict(deployment);
        each.overall = hit_rate(reads, {trial.span()});
        each.with_no_fault = hit_rate(reads, trial.between_faults({}));
        each.between_faults = hit_rate(reads, between);
        each.stale_between_faults = hit_rate(each.verdict.stale_beyond_bound(), between).reads;
    }
    return scores;
}

void print_report(std::ostream& out, std::size_t faults, const std::vector<CommitScore>& scores) {
    const auto row = [&](const std::string& label, const auto& cell) {
        out << std::left << std::setw(48) << label << std::right << std::fixed << std::setprecision(1);
        for (const CommitScore& each : scores) out << std::setw(10) << cell(each);
        out << '\n';
    };
    row("", [](const CommitScore& each) { return describe(each.feed); });
    row("faults", [&](const CommitScore&) { return faults; });
    row("commits", [](const CommitScore& each) { return each.verdict.caches.writes; });
    row("syncs settled", [](const CommitScore& each) { return each.verdict.syncs; });
    row("  without the source", [](const CommitScore& each) { return each.verdict.fenced_syncs; });
    row("reads", [](const CommitScore& each) { return each.verdict.caches.reads; });
    for (std::size_t way = 0; way < way_names.size(); ++way) {
        row(std::string("  through ") + way_names.at(way),
            [&](const CommitScore& each) { return each.verdict.caches.reads_by_way.at(way); });
    }
    row("reads that failed with the database", [](const CommitScore& each) { return each.verdict.failed_reads; });
    row("reads between faults", [](const CommitScore& each) { return each.between_faults.reads; });
    row("% hits between faults", [](const CommitScore& each) { return each.between_faults.percent(); });
    row("% hits while no fault was in force", [](const CommitScore& each) { return each.with_no_fault.percent(); });
    row("% hits in the whole run", [](const CommitScore& each) { return each.overall.percent(); });
    row("stale beyond lease + max-lag after the commit",
        [](const CommitScore& each) { return each.verdict.stale_beyond_bound().size(); });
    row("  between faults", [](const CommitScore& each) { return each.stale_between_faults; });
    row("stale after a sync", [](const CommitScore& each) {
        return each.verdict.syncs == 0 ? "-" : std::to_string(each.verdict.stale_after_sync().size());
    });
    row("longest from a commit to a stale read, in ms", [](const CommitScore& each) {
        return std::chrono::ceil<std::chrono::milliseconds>(each.verdict.caches.stalest).count();
    });
}

void print_trace(std::ostream& out, CommitTrial& trial, const std::vector<CommitFault>& plan,
                 const std::vector<CommitScore>& scores, Clock::duration bound) {
    const auto since_start = [&](Clock::time_point time) {
        return std::chrono::floor<std::chrono::milliseconds>(time - trial.span().begins);
    };
    const auto ms = [&](Clock::time_point time) { return std::to_string(since_start(time).count()); };
    std::multimap<Clock::time_point, std::string> lines;
    for (std::size_t index = 0; index < plan.size(); ++index) {
        const Span span = trial.fault_spans().at(index);
        CommitFault fault = plan[index];
        fault.begins = since_start(span.begins);
        fault.ends = since_start(span.ends);
        lines.emplace(span.begins, describe(fault));
    }
    for (const Span& span : trial.between_faults(bound)) {
        std::string line = ms(span.begins) + '-' + ms(span.ends) + " ms: between faults, % hits:";
        for (Deployment& deployment : trial.deployments()) {
            line += ' ' + std::to_string(static_cast<int>(hit_rate(deployment.reads(), {span}).percent()));
        }
        lines.emplace(span.begins, line);
    }
    for (const CommitScore& each : scores) {
        if (each.feed != Feed::follow && each.feed != Feed::relay) continue;
        const auto add = [&](const std::vector<Entry>& reads, const char* how) {
            for (const Entry& read : reads) {
                lines.emplace(read.at,
                              ms(read.at) + " ms: " + describe(each.feed) + ": " + describe(read) + ", stale " + how);
            }
        };
        add(each.verdict.stale_beyond_bound(), "beyond the bound");
        add(each.verdict.stale_after_sync(), "after a sync");
    }
    for (const Deployment& deployment : trial.deployments()) {
        out << describe(deployment.feed()) << ": the source's log\n" << deployment.source_logs();
    }
    for (const auto& [time, line] : lines) out << line << '\n';
}

}  // namespace wipecast::staleness
