#pragma once

#include <ostream>
#include <vector>

#include "tests/staleness/failover_verdict.hpp"

namespace wipecast::staleness {

/// The counts, and for each kind of fault how soon delivery resumed, beside its target.
void print_report(std::ostream& out, const std::vector<Failover>& failovers, const FailoverVerdict& verdict);

/// A line for each failover.
void print_trace(std::ostream& out, const std::vector<Failover>& failovers, const FailoverVerdict& verdict);

}  // namespace wipecast::staleness
