#pragma once

// Broadcasts. A frame costs each node a wake-up and an ack whatever it holds, so an entity's batches go in rounds:
// those accepted while the nodes are at work on one frame go together in the next. An idle entity's batch goes at once.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::rounds {

/// Takes a batch that has just been committed. Call `send_if_due` after the last of a commit.
/// `awaited` says that its announcer waits for the receipt, and will probably come back with another.
void add(BrokerState& state, Entity& entity, const Batch& batch, bool awaited);

/// Call it before `progress.applied` moves. A node that finishes the round shows that others may be about to.
void on_ack(const BrokerState& state, const Progress& progress, Sequence applied);

/// Sends the entity's waiting batches if the last round is over. Call it also when some have settled.
void send_if_due(BrokerState& state, Entity& entity);

void on_deadline(BrokerState& state);
[[nodiscard]] Instant next_deadline(const BrokerState& state);

}  // namespace wipecast::detail::rounds
