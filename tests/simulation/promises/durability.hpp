#pragma once

// Promise 4: what was accepted survives a crash of the broker, or else every node is reset. The ledger keeps the events
// of lost histories, so a listener that misses one without a reset breaks the other promises too.

#include "tests/simulation/promises/complete.hpp"

namespace wipecast::sim {

/// A record that is about to be accepted must follow those of its history, whichever run accepted them.
void check_continues_log(const Ledger& ledger, const Record& record);

/// No event leaves the broker before it is committed.
void check_committed(const Ledger& ledger, const Events& events);

/// No node is told a number that a crash could undo, and the next run give to another event.
void check_committed(const Ledger& ledger, const Subscribed& reply);

/// The broker must start a new history when a node has seen more than its log holds, and at no other time.
void check_past_lost(bool log_lacks_what_a_node_saw, bool broker_says_so);

/// For a cluster that has had time to recover.
void check_nothing_vanished(const Ledger& ledger, const Hearing& hearing);

}  // namespace wipecast::sim
