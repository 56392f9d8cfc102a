#pragma once

// Leases as the broker sees them. A grant is forgotten only when it runs out or its node gives it up.

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::grants {

/// Answers a heartbeat.
void on_heartbeat(BrokerState& state, Member& member, std::uint64_t beat);

/// Records a grant, made now, that is usable from the entity's present head.
void issue(BrokerState& state, Progress& progress);

/// When the last grant runs out under which the node could be fresh without having applied `sequence`.
[[nodiscard]] Instant fenced_from(const Progress& progress, Sequence sequence);

/// The lowest head among its grants that have not run out.
[[nodiscard]] std::optional<Sequence> lowest_head(const BrokerState& state, const Progress& progress);

/// Whether the node holds a grant that it can use.
[[nodiscard]] bool is_fresh(const BrokerState& state, const Progress& progress);

/// The age of the oldest event that the node has still to apply; at least that, if the log has dropped the event.
[[nodiscard]] Duration lag(const BrokerState& state, const Progress& progress);

/// Why the node is behind, for a receipt or a status.
[[nodiscard]] std::string why_behind(const BrokerState& state, const Progress& progress);

}  // namespace wipecast::detail::grants
