#pragma once

// What operators ask of the broker, and what nodes tell it for them.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::reports {

[[nodiscard]] Status status(const BrokerState& state);

/// Takes the caches' counters, and the unannounced writes.
void on_heartbeat(BrokerState& state, Member& member, const Heartbeat& heartbeat);

void on_query(BrokerState& state, Member& member, const Query& query);

}  // namespace wipecast::detail::reports
