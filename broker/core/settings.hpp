#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <wipecast/guard.hpp>
#include <wipecast/limits.hpp>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

enum class EarlierBroker : std::uint8_t {
    possible,  ///< Nodes may hold its grants, so nothing settles for a lease.
    none,      ///< No broker has ever served this address, as in a testing::Cluster.
};

struct BrokerSettings {
    std::uint64_t run = 0;
    std::string events_endpoint{};
    std::uint64_t retry_limit = 3;
    Millis ack_timeout{250};
    Millis lease{3000};
    std::uint64_t retain = std::uint64_t{64} << 20;

    std::size_t max_nodes = 10000;
    // The term and the leader's name, which the status shows when the store is shared.
    std::uint64_t term = 0;
    std::string leader{};

    /// How many entities may be in use, beside the built-in ones.
    std::size_t max_entities = limits::max_entities_per_broker;
    /// Idle entities are forgotten when more than this many have events.
    std::size_t entities_kept = limits::max_entities_per_broker;
    std::size_t max_failures = 1000;
    std::size_t max_lost = 1000;
    Duration lost_shown_for = std::chrono::minutes(5);
    /// How much may be retransmitted to one node and not yet acknowledged.
    std::size_t replay_window_bytes = std::size_t{1} << 20;
    /// How much may be handed to the store and not yet committed. The store trims only between commits, so this is
    /// about how far it can grow beyond `retain`.
    std::size_t max_commit_bytes = std::size_t{4} << 20;
    /// How much may be taken and not yet committed. Announcements beyond it are dropped, and their senders try again.
    std::size_t max_uncommitted_bytes = std::size_t{32} << 20;
    EarlierBroker earlier_broker = EarlierBroker::possible;
    std::vector<Guard> guards{};  ///< Those that a run begins with.
    std::size_t max_durables = limits::max_durable_nodes;

    /// The longest that a message waits for others to share its frame. No timer of the protocol comes near it.
    [[nodiscard]] Duration longest_hold() const {
        return std::min<Duration>({Millis(30), Duration(ack_timeout) / 8, Duration(lease) / 32});
    }
    [[nodiscard]] Duration longest_acceptance_hold() const { return longest_hold() / 3; }
};

}  // namespace wipecast::detail
