#pragma once

#include <cstddef>
#include <vector>

#include "tests/staleness/journal.hpp"
#include "tests/staleness/verdict.hpp"

namespace wipecast::staleness {

struct Span {
    Clock::time_point begins{};
    Clock::time_point ends{};
};

/// A sync that settled. It is timed before it is asked for, and after its receipt is known.
struct SettledSync {
    Clock::time_point asked{};
    Clock::time_point settled{};
    bool fenced = false;  ///< The source did not answer, so it settled once no node could be fresh.
};

/// The reads that began in some spans of time. One that failed is no hit.
struct HitRate {
    std::size_t reads = 0;
    std::size_t hits = 0;

    [[nodiscard]] double percent() const {
        return reads == 0 ? 0 : 100.0 * static_cast<double>(hits) / static_cast<double>(reads);
    }
};

struct CommitVerdict {
    /// Its `stale_after_settled` counts from a sync, and its `stale_a_lease_after_committed` has the bound for a lease.
    Verdict caches;
    std::size_t failed_reads = 0;
    std::size_t syncs = 0;
    std::size_t fenced_syncs = 0;

    [[nodiscard]] const std::vector<Entry>& stale_after_sync() const { return caches.stale_after_settled; }
    [[nodiscard]] const std::vector<Entry>& stale_beyond_bound() const { return caches.stale_a_lease_after_committed; }
};

/// A sync covers every commit that was known before it was asked for, whoever made it.
[[nodiscard]] CommitVerdict judge_commits(std::vector<Entry> reads, const std::vector<Entry>& commits,
                                          std::vector<SettledSync> syncs, Clock::duration bound);

/// The parts of `run`, in order, in which no fault is in force and none has been for `recovery`.
[[nodiscard]] std::vector<Span> spans_between(std::vector<Span> faults, Span run, Clock::duration recovery);

/// `spans` must be in order, and apart.
[[nodiscard]] HitRate hit_rate(const std::vector<Entry>& reads, const std::vector<Span>& spans);

}  // namespace wipecast::staleness
