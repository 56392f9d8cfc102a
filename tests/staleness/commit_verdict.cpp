#include "tests/staleness/commit_verdict.hpp"

#include <algorithm>
#include <utility>

namespace wipecast::staleness {

CommitVerdict judge_commits(std::vector<Entry> reads, const std::vector<Entry>& commits, std::vector<SettledSync> syncs,
                            Clock::duration bound) {
    CommitVerdict verdict;
    verdict.failed_reads = std::ranges::count(reads, Entry::Kind::failed, &Entry::kind);
    verdict.syncs = syncs.size();
    verdict.fenced_syncs = std::ranges::count(syncs, true, &SettledSync::fenced);

    // A later sync may settle first, and covers all that an earlier one does.
    std::ranges::sort(syncs, {}, &SettledSync::asked);
    for (std::size_t index = syncs.size(); index > 1; --index) {
        syncs[index - 2].settled = std::min(syncs[index - 2].settled, syncs[index - 1].settled);
    }
    std::vector<Entry> journal = std::move(reads);
    for (Entry step : commits) {
        journal.push_back(step);
        // Nobody has to announce a commit, so none is excused as abandoned.
        step.kind = Entry::Kind::accepted;
        journal.push_back(step);
        const auto sync = std::ranges::upper_bound(syncs, step.at, {}, &SettledSync::asked);
        if (sync == syncs.end()) continue;
        step.kind = Entry::Kind::settled;
        step.at = sync->settled;
        journal.push_back(step);
    }
    verdict.caches = judge(journal, bound);
    return verdict;
}

std::vector<Span> spans_between(std::vector<Span> faults, Span run, Clock::duration recovery) {
    std::ranges::sort(faults, {}, &Span::begins);
    faults.push_back({run.ends, run.ends});
    std::vector<Span> spans;
    Clock::time_point from = run.begins;
    for (const Span& fault : faults) {
        if (from < fault.begins) spans.push_back({from, fault.begins});
        from = std::max(from, fault.ends + recovery);
    }
    return spans;
}

HitRate hit_rate(const std::vector<Entry>& reads, const std::vector<Span>& spans) {
    HitRate rate;
    for (const Entry& read : reads) {
        const auto span = std::ranges::upper_bound(spans, read.at, {}, &Span::ends);
        if (span == spans.end() || read.at < span->begins) continue;
        ++rate.reads;
        if (read.kind == Entry::Kind::hit) ++rate.hits;
    }
    return rate;
}

}  // namespace wipecast::staleness
