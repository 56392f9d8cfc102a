#pragma once

// The broker's room for entities. At the limit it forgets those that are idle: no node names them, and the log holds
// none of their events. New ones are then numbered from above all that were forgotten, so no number is used twice.

#include <span>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::entities {

/// Throws InvalidInput for a bad name, or at the limit on entities in use.
Entity& find_or_add(BrokerState& state, std::string_view name);

/// The same, without regard to the limit.
Entity& find_or_add_guarded(BrokerState& state, std::string_view name);

/// Adds it without regard to the limit.
void recover(BrokerState& state, std::string_view name, Sequence head);

/// The entity's `base`, or the one that it would get.
[[nodiscard]] Sequence base_of(const BrokerState& state, std::string_view name);

/// Sees that the store can keep a head for each of these, which the caller is about to give events.
/// Throws InvalidInput, with nothing forgotten, if it cannot.
void make_room_for_events(BrokerState& state, std::span<Entity* const> wanted);

/// Removes an entity that has no events, subscribers or guard.
void erase_if_empty(BrokerState& state, Entity& entity);

}  // namespace wipecast::detail::entities
