#pragma once

// The register of durable nodes: who holds each name, what it takes, and where it would resume.

#include <optional>
#include <string>
#include <vector>

#include "broker/core/broker_state.hpp"

namespace wipecast::detail::durables {

void recover(BrokerState& state, RecoveredLog& recovered);

/// Why a durable node's hello cannot be served; the reason is empty if it can.
[[nodiscard]] Rejected objection_to(const BrokerState& state, Secret secret, const Hello& hello);
/// The member that holds this name, if any.
[[nodiscard]] Member* holder_of(BrokerState& state, std::string_view name);
/// Whether the holder may still have a grant, and so keeps the name.
[[nodiscard]] bool keeps_name(const BrokerState& state, const Member& holder);
/// Gives a new member its name, which nobody holds.
void hold(BrokerState& state, Member& member);
/// Takes the name from a member that is being removed.
void on_removed(BrokerState& state, Member& member);

/// Whether the request would begin something with a reset, at a time when we cannot say what is safe.
[[nodiscard]] bool must_wait(const BrokerState& state, const Member& member, const Subscribe& request);
/// Adds what the request asks for to the node's record, as far as there is room. True if the node resumes.
bool enrol(BrokerState& state, Member& member, const Subscribe& request);
/// Where a durable node without a cursor of its own begins.
[[nodiscard]] Sequence start_of(BrokerState& state, const Durable& durable, Entity& entity, bool resumes);
/// The last event of the entity that the stored cursor has passed; nothing if the cursor is of no use.
[[nodiscard]] std::optional<Sequence> finished_through(const BrokerState& state, const Durable& durable,
                                                       const Entity& entity);

/// The last event that has surely reached the node's cache. A durable node's start counts only with its joining reset.
[[nodiscard]] Sequence surely_applied(const Progress& progress);

/// Whether the holder is served all that the record names.
[[nodiscard]] bool serves_all(const Durable& durable);
/// Moves the member's stored cursor as far as its acks allow, if it is durable.
void save_cursor(BrokerState& state, Member& member);
void save_cursors(BrokerState& state);

/// Removes a node that has no holder.
void forget(BrokerState& state, Durable& durable);

/// Sends the answer once the store has every change to the register so far. It replaces a held one of its type.
template <typename Body>
void answer_once_stored(BrokerState& state, const Member& member, Body body) {
    Durables& all = state.durables;
    if (all.stored_version >= all.version) {
        state.send(member, std::move(body));
    } else {
        all.held_answers[{member.secret, Body::type}] = {all.version, state.message(member.session, std::move(body))};
    }
}
void on_stored(BrokerState& state, std::uint64_t version);

}  // namespace wipecast::detail::durables
