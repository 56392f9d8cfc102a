#pragma once

// Receipts. A batch settles when each subscriber has applied it, has applied a reset that covers it, or is fenced.

#include <span>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::settlement {

/// Begins to follow a batch that has just been committed. `visited` are the entity's `to_visit` until now.
void on_accepted(BrokerState& state, const Log::Entry& entry, std::span<Progress* const> visited);

/// Decides the node's part in as many receipts as can be decided now, and sets a timer for the next.
void account(BrokerState& state, Progress& progress);

/// Takes a subscription that is new to this run into account. One that resumes during the wait after our start may
/// hold a grant of the run before, so it joins the receipts that it has still to apply.
void admit(BrokerState& state, Progress& progress);

/// Leaves the node out of the receipts that still wait for it: it has given up its grants. A durable node
/// is named in them as absent.
void excuse(BrokerState& state, Progress& progress);

/// Issues the entity's receipts that wait for nobody.
void release(BrokerState& state, Entity& entity);

/// Sends the receipts issued since the last call, as few messages.
void send_receipts(BrokerState& state);

}  // namespace wipecast::detail::settlement
