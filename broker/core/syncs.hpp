#pragma once

// A sync has a mark sent at once, waits for its watermark, and settles when the events before that have.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::syncs {

/// Begins one for a member or for `own_secret`, unless it is under way. False if there is no room for it now.
bool begin(BrokerState& state, Secret asker, const SyncRequest& request);

/// Answers those that can be answered, if it is time to look.
void advance(BrokerState& state);

}  // namespace wipecast::detail::syncs
