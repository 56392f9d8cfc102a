#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "tests/staleness/failovers.hpp"
#include "tests/staleness/verdict.hpp"

namespace wipecast::staleness {

/// Every node must apply each numbered event once and in order. What went wrong is counted for each node.
struct FailoverVerdict {
    std::size_t events = 0;
    std::size_t lost = 0;
    std::size_t applied_twice = 0;
    std::size_t out_of_order = 0;  ///< Applied after one with a higher number.
    std::size_t resets = 0;
    std::size_t without_takeover = 0;
    Verdict caches{};
    /// For each failover, the time from the fault until every node had applied the event that waited longest, of those
    /// announced between the fault and the takeover. Empty if there was no takeover, or one of those was lost.
    std::vector<std::optional<Clock::duration>> outages{};

    /// Speed is no part of this.
    [[nodiscard]] bool passed() const;
};

/// The journal must be that of a trial whose events have all been accepted, and have had time to arrive.
[[nodiscard]] FailoverVerdict judge(const std::vector<Entry>& journal, const std::vector<Failover>& failovers,
                                    Clock::duration lease);

}  // namespace wipecast::staleness
