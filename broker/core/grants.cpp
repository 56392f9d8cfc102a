#include "broker/core/grants.hpp"

#include <algorithm>

#include <wipecast/text.hpp>

#include "broker/core/guards.hpp"
#include "broker/core/safe_points.hpp"

namespace wipecast::detail::grants {
namespace {

/// A node that beats on time holds about four.
constexpr std::size_t max_grants_kept = 16;

bool is_over_a_lease_behind(const BrokerState& state, Progress& progress) {
    const Duration behind = lag(state, progress);
    progress.overdue_at = progress.applied + 1;
    progress.overdue_since = state.now - behind;
    return behind > state.settings.lease;
}

}  // namespace

void on_heartbeat(BrokerState& state, Member& member, std::uint64_t beat) {
    Grant grant{.beat = beat, .max_lag = state.longest_max_lag};
    std::size_t bytes = 0;
    for (auto& [name, progress] : member.progress) {
        if (!progress.current) continue;
        const bool behind = progress.applied < progress.entity->head;
        const bool withheld =
            (behind && is_over_a_lease_behind(state, progress)) || !guards::allow_grant(state, progress);
        if (!withheld) issue(state, progress);
        safe_points::repeat(state, progress);
        // A node acks whatever is listed, and the ack that ended its trouble or its work may have been lost.
        const bool is_at_work = member.durable != nullptr && progress.unfinished <= progress.applied;
        if (!behind && !withheld && !is_at_work && progress.trouble.empty()) continue;
        if (bytes >= page_bytes) {
            grant.last = false;
            state.send(member, std::exchange(grant, {.beat = beat, .part = grant.part + 1, .max_lag = grant.max_lag}));
            bytes = 0;
        }
        grant.behind.push_back({std::string(name), progress.entity->head, withheld});
        if (const GuardState* guard = guards::lagging(state, *progress.entity))
            grant.behind.back().source = guard->guard.source;
        bytes += name.size() + sizeof(Behind) + grant.behind.back().source.size();
    }
    if (member.every_entity) member.every_entity_until = state.now + state.settings.lease;
    state.send(member, std::move(grant));
}

void issue(BrokerState& state, Progress& progress) {
    const IssuedGrant grant{.head = progress.entity->head, .until = state.now + state.settings.lease};
    if (progress.fenced) progress.visit_at_next_batch();
    if (GuardedEntity* guarded = progress.entity->guarded.get())
        guarded->granted_until = std::max(guarded->granted_until, grant.until);
    std::vector<IssuedGrant>& held = progress.grants;
    // With everything applied, no earlier grant matters to any receipt, present or future.
    std::erase_if(held,
                  [&](const IssuedGrant& old) { return old.until <= state.now || progress.applied >= grant.head; });
    if (!held.empty() && (held.back().head == grant.head || held.size() >= max_grants_kept)) {
        held.back().until = std::max(held.back().until, grant.until);
    } else {
        held.push_back(grant);
    }
}

Instant fenced_from(const Progress& progress, Sequence sequence) {
    Instant latest = long_ago;
    for (const IssuedGrant& grant : progress.grants) {
        if (grant.head < sequence) latest = std::max(latest, grant.until);
    }
    return latest;
}

std::optional<Sequence> lowest_head(const BrokerState& state, const Progress& progress) {
    const auto in_force = [&](const IssuedGrant& grant) { return grant.until > state.now; };
    const auto found = std::ranges::find_if(progress.grants, in_force);
    return found == progress.grants.end() ? std::nullopt : std::optional(found->head);
}

bool is_fresh(const BrokerState& state, const Progress& progress) {
    const bool reset_threw = !progress.trouble.empty() && progress.delivery.throws == 0;
    return !reset_threw && !progress.joining && fenced_from(progress, progress.applied + 1) > state.now;
}

Duration lag(const BrokerState& state, const Progress& progress) {
    const Sequence oldest = progress.applied + 1;
    if (oldest > progress.entity->head) return Duration::zero();
    if (progress.overdue_at == oldest) return state.now - progress.overdue_since;
    const Log::Entry* entry = state.log.find(*progress.entity, oldest);
    const Instant accepted = entry != nullptr ? entry->accepted_at : progress.entity->last_trimmed_at;
    return state.now - std::max(accepted, state.started);
}

std::string why_behind(const BrokerState& state, const Progress& progress) {
    const Duration silence = state.now - progress.member->last_heard;
    if (silence > state.settings.lease / 2) return "silent for " + format_duration(silence);
    if (!progress.trouble.empty()) {
        return (progress.delivery.throws > 0 ? "a listener threw: " : "its reset threw: ") + progress.trouble;
    }
    if (!progress.current) return "it is reconnecting";
    if (progress.joining) return "it is joining, and may owe a reset";
    if (const GuardState* guard = guards::lagging(state, *progress.entity)) {
        return guards::why_lagging(state, *guard, progress.entity->name);
    }
    const std::uint64_t events = progress.entity->head - progress.applied;
    if (events == 0) return "its lease ran out";
    if (progress.member->durable != nullptr && progress.entity->safe <= progress.applied) {
        return "it waits for the other nodes to apply the event";
    }
    if (progress.received > progress.applied) {
        return "its listeners are " + std::to_string(events) + (events == 1 ? " event behind" : " events behind");
    }
    const std::uint64_t attempts = progress.delivery.attempts;
    return "no ack after " + std::to_string(attempts) + (attempts == 1 ? " attempt" : " attempts");
}

}  // namespace wipecast::detail::grants
