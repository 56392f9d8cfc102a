#include "tests/staleness/verdict.hpp"

#include <algorithm>
#include <map>
#include <ranges>

namespace wipecast::staleness {
namespace {

constexpr Clock::time_point never = Clock::time_point::max();

struct Steps {
    Clock::time_point committed = never;
    Clock::time_point accepted = never;
    Clock::time_point settled = never;
};
using History = std::map<Version, Steps>;

/// A write outdates every older version, so each step takes its earliest time in this version or a later one.
void carry_back(History& history) {
    Steps earliest;
    for (auto& [version, steps] : std::views::reverse(history)) {
        if (steps.accepted != never) earliest.committed = std::min(earliest.committed, steps.committed);
        earliest.accepted = std::min(earliest.accepted, steps.accepted);
        earliest.settled = std::min(earliest.settled, steps.settled);
        steps = earliest;
    }
}

}  // namespace

Verdict judge(const std::vector<Entry>& journal, Clock::duration lease) {
    Verdict verdict;
    std::map<Key, History> histories;
    for (const Entry& entry : journal) {
        if (!entry.is_step_of_write()) continue;
        Steps& steps = histories[entry.key][entry.version];
        if (entry.kind == Entry::Kind::committed) steps.committed = entry.at;
        if (entry.kind == Entry::Kind::accepted) steps.accepted = entry.at;
        if (entry.kind == Entry::Kind::settled) steps.settled = entry.at;
    }
    for (auto& [key, history] : histories) {
        verdict.writes += history.size();
        verdict.abandoned_writes +=
            std::ranges::count_if(history, [](const auto& write) { return write.second.accepted == never; });
        carry_back(history);
    }

    for (const Entry& read : journal) {
        if (!read.is_read()) continue;
        ++verdict.reads;
        ++verdict.reads_by_way.at(static_cast<std::size_t>(read.way));
        if (read.kind == Entry::Kind::hit) ++verdict.hits;
        const History& history = histories[read.key];
        const auto newer = history.upper_bound(read.version);
        if (newer == history.end()) continue;
        const Steps& missed = newer->second;
        if (read.at > missed.committed) verdict.stalest = std::max(verdict.stalest, read.at - missed.committed);
        if (read.at > missed.settled) verdict.stale_after_settled.push_back(read);
        if (read.at - lease > missed.accepted) verdict.stale_a_lease_after_accepted.push_back(read);
        if (read.at - lease > missed.committed) verdict.stale_a_lease_after_committed.push_back(read);
    }
    return verdict;
}

}  // namespace wipecast::staleness
