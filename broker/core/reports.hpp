#pragma once

// What operators ask of the broker.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::reports {

[[nodiscard]] Status status(const BrokerState& state);

void on_query(BrokerState& state, const Member& member, const Query& query);

}  // namespace wipecast::detail::reports
