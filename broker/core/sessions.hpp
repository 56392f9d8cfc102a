#pragma once

// How a node gets a session, and how it ends.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::sessions {

void on_hello(BrokerState& state, const Peer& peer, Secret secret, Hello hello);

/// Removes a node that said goodbye, having first given up its grants.
void on_goodbye(BrokerState& state, Member& member);

/// When a node that stays silent is lost. All of its grants have run out by then.
[[nodiscard]] Instant lost_at(const BrokerState& state, const Member& member);

/// Removes a node at `lost_at`.
void on_lost(BrokerState& state, Member& member);

/// Forgets a durable node that is away, for an asker with the right to.
void on_forget(BrokerState& state, Member& asker, const Query& query);

}  // namespace wipecast::detail::sessions
