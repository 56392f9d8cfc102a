#pragma once

// The cache behind a durable node refills from the other nodes, so it must drop a key only after they have.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::safe_points {

/// Brings the entity's `safe` up to date, and returns it. Its durable subscribers are told if it has moved.
Sequence update(BrokerState& state, Entity& entity);

/// Tells a durable node of the entity's point again, if that would let it go on.
void repeat(BrokerState& state, const Progress& progress);

/// Sends what the calls above have queued.
void send(BrokerState& state);

}  // namespace wipecast::detail::safe_points
