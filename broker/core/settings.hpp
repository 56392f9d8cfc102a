#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "lib/src/clock.hpp"

namespace wipecast::detail {

struct BrokerSettings {
    std::uint64_t run = 0;
    std::string events_endpoint{};
    std::uint64_t retry_limit = 3;
    Millis ack_timeout{250};
    Millis lease{3000};
    std::uint64_t retain = std::uint64_t{64} << 20;

    std::size_t max_nodes = 10000;
    // With a shared store, for the status.
    std::uint64_t term = 0;
    std::string leader{};

    std::size_t max_failures = 1000;
    std::size_t max_lost = 1000;
    Duration lost_shown_for = std::chrono::minutes(5);
    /// Retransmitted to one node and not yet acknowledged.
    std::size_t replay_window_bytes = std::size_t{1} << 20;
    /// Handed to the store and not yet committed. Announcements beyond it are dropped, and their senders try again.
    std::size_t max_uncommitted_bytes = std::size_t{32} << 20;
};

}  // namespace wipecast::detail
