#pragma once

// Which nodes have still to apply a logged event, and whether the broker can know them all.

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::laggards {

/// The first batch that the node has not applied, which may be the one to come.
[[nodiscard]] Position first_missed(const BrokerState& state, const Member& member);
/// Call it before a node gives up an entity: nothing will name it for the events that it has not applied.
void on_leaving(BrokerState& state, const Progress& progress);
/// Removes the oldest loss, and notes the batches for which its node can no longer be named.
void drop_oldest_loss(BrokerState& state);
/// Takes the node off the list of losses. What it missed is unknown until `end_comeback`.
void begin_comeback(BrokerState& state, Secret node);
/// The node subscribes to an entity without saying how far it got.
void on_no_cursor(BrokerState& state, Secret node);
/// Call it once the node has subscribed to all that it wants, or has gone.
void end_comeback(BrokerState& state, const Member& member);

/// Tells a silent node from a later process of the same name. It is good until the state changes.
class Successors {
public:
    explicit Successors(const BrokerState& state) : state_(&state) {}

    /// When another process joined under the node's name, after its last word; `never` if none has.
    [[nodiscard]] Instant replaced_at(const Loss& loss) { return first_join(loss.node.name, loss.last_heard); }
    /// The same, once the member has been silent for a lease. Until then it may be one of several with its name.
    [[nodiscard]] Instant replaced_at(const Member& member);

private:
    using Join = std::pair<std::string_view, Instant>;
    [[nodiscard]] Instant first_join(std::string_view name, Instant after);

    const BrokerState* state_;
    std::optional<std::vector<Join>> joins_;  ///< Sorted when first needed, as most reports have no silent node.
};

struct Laggard {
    std::string_view name{};
    Sequence applied = 0;
    bool replaced = false;
};

struct Laggards {
    std::vector<Laggard> named{};  ///< By name.
    bool complete = false;         ///< No other node can have missed any of the batch.
};

/// The nodes that have still to apply some of the batch, lost and absent ones included.
[[nodiscard]] Laggards at(const BrokerState& state, const Log::Entry& entry, Successors& successors);

}  // namespace wipecast::detail::laggards
