#pragma once

// Promise 5: no slow or dead peer makes memory grow without limit, or slows delivery to the others.
// Each queue may go over its limit by the one item that it must always be able to take.

#include <deque>
#include <map>
#include <set>

#include "broker/core/broker_core.hpp"
#include "node/core/stream.hpp"
#include "tests/simulation/mix.hpp"
#include "tests/simulation/promises/complete.hpp"

namespace wipecast::sim {

/// A node that suffers no fault itself has applied an event this long after its broadcast.
inline constexpr Duration prompt = 5ms;

void check_log_size(const BrokerSettings& settings, const RecoveredLog& committed,
                    const std::deque<Record>& uncommitted, Position first_retained, Position accepted);
void check_broker_memory(const BrokerCore& core);
/// `replies` come from one call of the core.
void check_replay_size(const BrokerSettings& settings, const std::vector<Addressed>& replies);
/// Dead nodes must not cost a node that can do without it something for each of its events.
void check_receipt_size(const Settled& settled, std::uint64_t revision);
/// After a refusal the broker may refuse the next chunk too, so sending all the rest each time would be quadratic.
void check_pace_after_refusal(const std::string& node, const Announce& announce,
                              const std::set<std::uint64_t>& refused);

/// A node that has stopped answering may be dead, and is not sent its whole backlog again and again.
class SilentNodeCheck {
public:
    void on_heard(Secret node) { sent_.erase(node); }
    void on_sent(Secret node, const Events& events);

private:
    /// For each node, the batches that it has been sent on control since it was last heard.
    std::map<Secret, std::map<std::string, std::set<Sequence>>> sent_;
};

void check_inbox_size(const std::string& node, const Streams& streams, std::size_t limit_bytes);
/// A job of the stream has just finished. `collapse_after` is not 0.
void check_collapsed(const std::string& node, const Stream& stream, bool durable, std::uint64_t collapse_after);
void check_outbox_size(const std::string& node, std::size_t events_held, const Volume& limit);
/// For a sheltered listener, and the events accepted since `calm_from`.
void check_not_slowed(const Ledger& ledger, const Hearing& hearing, Duration longest_hold, Time calm_from, Time now);

}  // namespace wipecast::sim
