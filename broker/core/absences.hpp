#pragma once

// Naming the durable nodes that are away, in receipts and in the status.

#include <string>
#include <string_view>
#include <vector>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::absences {

inline constexpr const char* reason = "it is away, and its cache may still be serving";

/// The durable nodes that take the entity and are not among its subscribers.
[[nodiscard]] std::vector<const Durable*> of(const BrokerState& state, const Entity& entity);

/// Sees that each of those is a straggler from event `first` on.
void begin(const BrokerState& state, Entity& entity, Sequence first);
/// Ends a node's absence at event `last`, if it has one.
void end(Entity& entity, std::string_view name, Sequence last);
/// Frees the ranges of an entity whose receipts have all been issued.
void clear(Entity& entity);

/// Adds to `nodes`, which has the members' own rows, what the register knows.
void add_to_status(const BrokerState& state, std::vector<NodeStatus>& nodes);

}  // namespace wipecast::detail::absences
