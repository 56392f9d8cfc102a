#pragma once

// Adding nodes to entities and taking them off again.

#include <span>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::subscriptions {

void on_subscribe(BrokerState& state, Member& member, const Subscribe& request);

/// Enrols the subscribers to every entity in one that is about to get its first batch, or a guard.
void enrol_takers_of_all(BrokerState& state, Entity& entity);

/// Takes the subscribers to every entity off these, which have no others and are about to be forgotten.
void on_forgotten(BrokerState& state, std::span<Entity* const> entities);

/// Stops serving the subscriptions of a session that another replaces. Their grants still count.
void suspend_all(Member& member);

/// For a node that has no grant left, or has given them all up.
void drop_all(BrokerState& state, Member& member);

}  // namespace wipecast::detail::subscriptions
