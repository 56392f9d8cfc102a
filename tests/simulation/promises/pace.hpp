#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "broker/core/record.hpp"
#include "tests/simulation/world.hpp"

namespace wipecast::sim {

/// A broker holds a broadcast or an acceptance back only briefly, and not at all for an idle entity or an announcer
/// that has not allowed it. One for each run; its times are the broker's.
class PaceCheck {
public:
    PaceCheck(World& world, Duration longest_hold) : world_(&world), longest_hold_(longest_hold) {}

    void on_message(const NodeMessage& message);
    void on_accepted(const Record& record, Instant now);
    /// What has been accepted so far may be late through no fault of the core.
    void on_pause();
    void on_broadcast(const Events& events, Instant now);
    void on_reply(Secret node, const BrokerMessage& message, Instant now);

private:
    using ChunkId = std::pair<Secret, std::uint64_t>;

    void on_told(Secret node, std::uint64_t through, bool by_receipt, Instant now);

    World* world_;
    Duration longest_hold_;
    std::map<std::pair<std::string, Sequence>, Instant> unsent_;  ///< When each batch was accepted.
    std::map<std::string, Instant> last_broadcast_;
    std::set<ChunkId> patient_;
    std::map<ChunkId, Instant> untold_;
};

}  // namespace wipecast::sim
