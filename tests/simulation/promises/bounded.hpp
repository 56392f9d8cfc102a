#pragma once

// Promise 5: no slow or dead peer makes memory grow without limit, or slows delivery to the others.
// Each queue may go over its limit by the one item that it must always be able to take.

#include <deque>

#include "broker/core/effects.hpp"
#include "node/core/stream.hpp"
#include "tests/simulation/mix.hpp"
#include "tests/simulation/promises/complete.hpp"

namespace wipecast::sim {

/// A node that suffers no fault itself has applied an event this long after its acceptance.
inline constexpr Duration prompt = 5ms;

void check_log_size(const BrokerSettings& settings, const RecoveredLog& committed,
                    const std::deque<Record>& uncommitted, Position first_retained, Position accepted);
/// `replies` come from one call of the core.
void check_replay_size(const BrokerSettings& settings, const std::vector<Addressed>& replies);
void check_inbox_size(const std::string& node, const Streams& streams, std::size_t limit_bytes);
void check_outbox_size(const std::string& node, std::size_t events_held, const Volume& limit);
/// For a sheltered listener, and the events accepted since `calm_from`.
void check_not_slowed(const Ledger& ledger, const Hearing& hearing, Time calm_from, Time now);

}  // namespace wipecast::sim
