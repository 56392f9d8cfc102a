#pragma once

// Acks, nacks and timeouts, and what is sent again because of them, always to one node alone.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::retransmission {

/// The entity may have a batch that the node lacks. Starts the ack timer, or queues the batch for the control channel.
void on_batch(BrokerState& state, Progress& progress);

/// The node has begun to say that it hears no broadcasts.
void on_unheard(Member& member);

/// `progress.applied` has been moved already.
void on_ack(BrokerState& state, Progress& progress, const EntityAck& ack);

/// Handles the timers that are due, and asks to be woken for the rest.
void on_wake(BrokerState& state, Progress& progress);

/// Replays whatever the node lacks, at no cost in attempts.
void catch_up(Progress& progress);

/// Stops all replays and timers.
void halt(Progress& progress);

/// Sends what the calls above have queued for this node, as far as its window allows.
void send_replays(BrokerState& state, Member& member);

}  // namespace wipecast::detail::retransmission
