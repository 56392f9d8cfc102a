#pragma once

#include <cstddef>
#include <vector>

#include "broker/core/broker_state.hpp"

// Past events, and which nodes have still to apply them.
namespace wipecast::detail::log_search {

/// Fills `report` with the next matches. It reads a bounded share of the log, and says where to go on.
void next_page(const BrokerState& state, const LogSearch& search, Report& report);

/// Newest first.
[[nodiscard]] std::vector<LoggedEvent> latest(const BrokerState& state, std::size_t count);

}  // namespace wipecast::detail::log_search
