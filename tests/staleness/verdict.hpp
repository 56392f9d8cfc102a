#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {

/// A read is stale after a step of a write if it began later and returned an older version than that write's.
struct Verdict {
    std::size_t reads = 0;
    std::array<std::size_t, way_names.size()> reads_by_way{};
    std::size_t hits = 0;
    std::size_t writes = 0;
    /// Their writer died before it heard that they were accepted. No read counts as stale for missing these.
    std::size_t abandoned_writes = 0;
    std::vector<Entry> stale_after_settled{};
    std::vector<Entry> stale_a_lease_after_accepted{};
    /// This also counts the time for which a writer could not reach the server.
    std::vector<Entry> stale_a_lease_after_committed{};
    /// The longest time from a commit to the beginning of a read that missed it.
    Clock::duration stalest{};

    [[nodiscard]] bool tried_every_way() const { return std::ranges::count(reads_by_way, 0U) == 0; }
};

[[nodiscard]] Verdict judge(const std::vector<Entry>& journal, Clock::duration lease);

}  // namespace wipecast::staleness
