#pragma once

// Announcements, from their arrival to their acceptance.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::intake {

/// Numbers the chunks that come next from this announcer, and hands them to the store.
void on_announce(BrokerState& state, Member& member, Announce announce);

/// The same for well-formed chunks of the broker's own process, all or none. Returns the id that the last one got.
/// Throws InvalidInput at the limit on entities, and Unavailable while the store is far behind.
std::uint64_t announce_own(BrokerState& state, std::vector<Chunk> chunks, const std::string& origin);

/// Accepts and publishes the records up to `through`.
void on_committed(BrokerState& state, Position through);

/// Tells each patient announcer of its acceptance, if its receipt has not come in time to do so.
void send_held_acceptances(BrokerState& state);

/// Fills an empty log, and the duplicate check, from the store.
void recover(BrokerState& state, RecoveredLog& recovered);

/// Drops the duplicate check for an announcer that has neither a session nor a record in the log.
void forget_if_idle(BrokerState& state, Secret announcer);

}  // namespace wipecast::detail::intake
