#pragma once

#include "broker/core/broker_state.hpp"
#include "broker/core/log_lookup.hpp"

// Past events, and which nodes have still to apply them.
namespace wipecast::detail::log_search {

/// Fills `report` with the next matches. It reads a bounded share of the log, and says where to go on.
void next_page(const BrokerState& state, const LogSearch& search, Report& report);

/// The newest matches. It too reads a bounded share.
[[nodiscard]] LogFindings latest(const BrokerState& state, const LogLookup& lookup);

}  // namespace wipecast::detail::log_search
