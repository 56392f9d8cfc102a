#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "tests/staleness/commit_trial.hpp"

namespace wipecast::staleness {

struct CommitScore {
    Feed feed = Feed::follow;
    CommitVerdict verdict;
    HitRate overall;
    HitRate with_no_fault;
    HitRate between_faults;  ///< With no fault in force, and none for a bound before.
    std::size_t stale_between_faults = 0;
};

/// One for each contestant of a trial that has run.
[[nodiscard]] std::vector<CommitScore> score(CommitTrial& trial, Clock::duration bound);

void print_report(std::ostream& out, std::size_t faults, const std::vector<CommitScore>& scores);
/// Each fault, the hits in each span between faults, the guarded contestants' stale reads, and the sources' logs.
void print_trace(std::ostream& out, CommitTrial& trial, const std::vector<CommitFault>& plan,
                 const std::vector<CommitScore>& scores, Clock::duration bound);

}  // namespace wipecast::staleness
