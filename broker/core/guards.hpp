#pragma once

// A guarded entity's grants wait for its sources. The broker sends each a mark, and the watermark that answers it says
// that all which was visible by then has been accepted. So no clocks are compared.

#include <span>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::guards {

/// Replaces the guards, which have been checked. One that stays keeps its watermarks.
void load(BrokerState& state, std::span<const Guard> wanted);

void on_watermark(BrokerState& state, const Member& member, const Watermark& watermark);
/// Sends the marks that are due.
void on_deadline(BrokerState& state);
[[nodiscard]] Instant next_deadline(const BrokerState& state);

/// A mark that is later than every other. `send_mark` sends the latest.
Instant new_mark(BrokerState& state);
void send_mark(BrokerState& state, const GuardState& guard);

/// Until when a guard lets the entity be granted, unless a newer watermark comes.
[[nodiscard]] Instant vouched_until(const GuardState& guard, const Entity& entity);
/// A guard whose source has not vouched for the entity lately; null if there is none.
[[nodiscard]] const GuardState* lagging(const BrokerState& state, const Entity& entity);
/// Whether the node may have a grant on the entity now, as far as guards go.
[[nodiscard]] bool allow_grant(const BrokerState& state, const Progress& progress);
[[nodiscard]] BuiltInHeads built_in_heads(const BrokerState& state);

/// Such as `source "shop" has not vouched for "price": no process serves it`.
[[nodiscard]] std::string why_lagging(const BrokerState& state, const GuardState& guard, std::string_view entity);
[[nodiscard]] std::vector<SourceStatus> status(const BrokerState& state);

}  // namespace wipecast::detail::guards
