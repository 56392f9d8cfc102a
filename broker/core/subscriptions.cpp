#include "broker/core/subscriptions.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "broker/core/absences.hpp"
#include "broker/core/durables.hpp"
#include "broker/core/entities.hpp"
#include "broker/core/grants.hpp"
#include "broker/core/guards.hpp"
#include "broker/core/laggards.hpp"
#include "broker/core/retransmission.hpp"
#include "broker/core/safe_points.hpp"
#include "broker/core/settlement.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::subscriptions {
namespace {

using ProgressMap = decltype(Member::progress);

/// The node asks again for the others, so they take the place of any that are granted or dropped.
constexpr std::size_t max_refusals_kept = 64;

Progress& enrol(Member& member, Entity& entity) {
    Progress& progress = member.progress[entity.name];
    progress.member = &member;
    progress.entity = &entity;
    progress.slot = entity.subscribers.size();
    progress.accounted = entity.head;
    entity.subscribers.push_back(&progress);
    if (member.durable != nullptr) entity.durable_subscribers.push_back(&progress);
    return progress;
}

ProgressMap::iterator withdraw(BrokerState& state, Member& member, ProgressMap::iterator position) {
    Progress& progress = position->second;
    Entity& entity = *progress.entity;
    assert(entity.subscribers[progress.slot] == &progress);
    if (progress.current) --member.current_entities;
    retransmission::halt(progress);
    if (member.durable != nullptr) {
        std::erase(entity.durable_subscribers, &progress);
        ++state.durables.departures;
    }
    settlement::excuse(state, progress);
    entity.subscribers[progress.slot] = entity.subscribers.back();
    entity.subscribers[progress.slot]->slot = progress.slot;
    entity.subscribers.pop_back();
    if (const std::optional<std::size_t> slot = progress.visit_slot) {
        entity.to_visit[*slot] = entity.to_visit.back();
        entity.to_visit[*slot]->visit_slot = slot;
        entity.to_visit.pop_back();
    }
    if (member.arrival.entity == &entity) member.arrival = {};
    const auto next = member.progress.erase(position);
    entities::erase_if_empty(state, entity);
    return next;
}

void withdraw(BrokerState& state, Member& member, const std::string& name) {
    member.refused.erase(name);
    const auto found = member.progress.find(name);
    if (found == member.progress.end()) return;
    laggards::on_leaving(state, found->second);
    withdraw(state, member, found);
}

/// Throws InvalidInput if the subscription cannot be had. `resumes` is for a durable node.
Start take_up(BrokerState& state, Member& member, const Cursor& cursor, bool limited, bool resumes) {
    const Durable* durable = member.durable;
    if (durable != nullptr && !durable->takes(cursor.entity)) {
        check_entity(cursor.entity);
        throw InvalidInput("no room for entity " + quote(cursor.entity) + ": the limit is " +
                               std::to_string(limits::max_entities_per_durable_node) +
                               " entities a durable node, until it is forgotten",
                           Code::over_limit);
    }
    auto found = member.progress.find(cursor.entity);
    if (found != member.progress.end() && !found->second.current && !cursor.resume) {
        // The node has no cursor, so it has let go of the earlier subscription and its grants.
        laggards::on_leaving(state, found->second);
        withdraw(state, member, found);
        found = member.progress.end();
    }
    if (!cursor.resume) laggards::on_no_cursor(state, member.secret);
    const bool is_new = found == member.progress.end();
    if (is_new && limited && member.current_entities >= limits::max_entities_per_node + built_in::entities.size()) {
        throw InvalidInput("no room for entity " + quote(cursor.entity) + ": the limit is " +
                               std::to_string(limits::max_entities_per_node) + " entities a node",
                           Code::over_limit);
    }
    const auto known = state.entities.find(cursor.entity);
    const Sequence head = known == state.entities.end() ? entities::base_of(state, cursor.entity) : known->second.head;
    if (cursor.resume && (cursor.applied > cursor.received || cursor.received > head)) {
        throw InvalidInput("the cursor of entity " + quote(cursor.entity) + " is beyond the log");
    }
    Progress& progress = is_new ? enrol(member, entities::find_or_add(state, cursor.entity)) : found->second;
    if (is_new || !progress.current) {
        Entity& entity = *progress.entity;
        const Sequence start = durable == nullptr ? head : durables::start_of(state, *durable, entity, resumes);
        progress.current = true;
        ++member.current_entities;
        progress.received = std::max(progress.received, cursor.resume ? cursor.received : start);
        progress.applied = std::max(progress.applied, cursor.resume ? cursor.applied : start);
        if (is_new) settlement::admit(state, progress);
        if (durable != nullptr) {
            absences::end(entity, durable->name, progress.accounted);
            progress.await_word();
            progress.taken_up_in = member.last_subscribed.request + 1;
        }
        settlement::account(state, progress);
        safe_points::repeat(state, progress);
        retransmission::catch_up(progress);
    }
    // The reply is a grant too, and has no other way to withhold it.
    const bool granted = guards::allow_grant(state, progress);
    if (granted) grants::issue(state, progress);
    return {.entity = cursor.entity, .start = progress.applied, .head = granted ? head : unreachable_head};
}

void scan(BrokerState& state, Member& member, const Subscribe& request, Subscribed& reply) {
    member.every_entity = true;
    member.refused.clear();
    member.every_entity_until = state.now + state.settings.lease;
    std::size_t bytes = 0;
    for (auto next = state.entities.upper_bound(request.after); next != state.entities.end(); ++next) {
        // The node takes an entity that we leave out as granted.
        if (next->second.head == next->second.base && !next->second.guarded) continue;
        if (bytes >= page_bytes) {
            reply.more = true;
            return;
        }
        const Cursor cursor{.entity = next->first, .resume = request.scan == Scan::from_start};
        reply.starts.push_back(take_up(state, member, cursor, false, reply.resumed));
        bytes += cursor.entity.size() + sizeof(Start);
    }
    member.scanned = true;
}

void forget_earlier_sessions(BrokerState& state, Member& member) {
    for (auto next = member.progress.begin(); next != member.progress.end();) {
        next = next->second.current ? std::next(next) : withdraw(state, member, next);
    }
    if (!member.every_entity) member.every_entity_until = long_ago;
}

/// The node has asked for all that it wants, so it has given up the rest.
void on_complete(BrokerState& state, Member& member) {
    for (const auto& [name, progress] : member.progress) {
        if (!progress.current) laggards::on_leaving(state, progress);
    }
    forget_earlier_sessions(state, member);
    laggards::end_comeback(state, member);
}

/// Ends the session, and has the next begin with a reset of everything. The node's grants still count.
void demand_reset(BrokerState& state, Member& member) {
    state.out.replies.push_back({member.peer.route, state.message(0, Rejoin{state.settings.run, member.session})});
    suspend_all(member);
    member.session = 0;
    member.must_reset = true;
}

/// A node that takes every entity has no cursor for one that came and went while it was away.
bool may_have_missed_an_entity(const BrokerState& state, const Subscribe& request) {
    if (state.floor == 0) return false;
    return request.scan == Scan::from_start ||
           (request.every && request.request == 1 && std::ranges::any_of(request.add, &Cursor::resume));
}

bool would_tell_uncommitted_base(const BrokerState& state, const Subscribe& request) {
    if (state.floor == state.committed_floor) return false;
    const auto is_early = [&](std::string_view name) {
        // One without events may be erased as the node's earlier subscription ends, and then begins at the floor.
        const auto found = state.entities.find(name);
        const bool stays = found != state.entities.end() && (found->second.has_events() || found->second.guarded);
        return !is_built_in(name) && (!stays || found->second.base > state.committed_floor);
    };
    const auto has_early = [&](const auto& guard) {
        return std::ranges::any_of(guard.second.guard.entities, is_early);
    };
    // A scan lists guarded entities even if they have no events.
    return std::ranges::any_of(request.add, is_early, &Cursor::entity) ||
           (request.scan != Scan::none && std::ranges::any_of(state.guards, has_early));
}

/// A durable node that begins to take every entity may owe a reset of `all`, which its earlier acks do not tell.
void expect_joining_reset(Member& member, const Subscribe& request) {
    member.reset_owed_in = request.request;
    if (const auto all = member.progress.find(built_in::all); all != member.progress.end()) all->second.await_word();
}

void serve(BrokerState& state, Member& member, const Subscribe& request) {
    Subscribed reply{.request = request.request};
    if (!request.drop.empty()) durables::save_cursor(state, member);
    if (member.durable != nullptr) reply.resumed = durables::enrol(state, member, request);
    for (const std::string& name : request.drop) withdraw(state, member, name);
    for (const Cursor& cursor : request.add) {
        try {
            reply.starts.push_back(take_up(state, member, cursor, !request.every, reply.resumed));
            member.refused.erase(cursor.entity);
        } catch (const InvalidInput& error) {
            reply.refusal = member.refusal = error.what();
            if (member.refused.size() < max_refusals_kept && cursor.entity.size() <= limits::max_entity_bytes)
                member.refused.insert(cursor.entity);
            ++state.counters.refused;
        }
    }
    if (request.scan != Scan::none) scan(state, member, request, reply);
    if (member.durable != nullptr && request.scan == Scan::from_head) expect_joining_reset(member, request);
    if (request.complete && !reply.more) on_complete(state, member);
    member.last_subscribed = std::move(reply);
}

}  // namespace

void on_subscribe(BrokerState& state, Member& member, const Subscribe& request) {
    if (request.request == member.last_subscribed.request + 1) {
        if (may_have_missed_an_entity(state, request)) {
            demand_reset(state, member);
            return;
        }
        // The node asks again, and by then the store has the numbers at which these entities begin.
        if (would_tell_uncommitted_base(state, request)) return;
        if (durables::must_wait(state, member, request)) return;
        serve(state, member, request);
    }
    if (request.request != member.last_subscribed.request) return;
    member.durable != nullptr ? durables::answer_once_stored(state, member, member.last_subscribed)
                              : state.send(member, member.last_subscribed);
}

void enrol_takers_of_all(BrokerState& state, Entity& entity) {
    for (auto& [secret, member] : state.members) {
        if (!member.every_entity && member.every_entity_until <= state.now) continue;
        const auto found = member.progress.find(entity.name);
        const bool is_new = found == member.progress.end();
        Progress& progress = is_new ? enrol(member, entity) : found->second;
        if (is_new) progress.current = false;
        if (is_new && member.durable != nullptr) progress.unfinished = entity.base + 1;
        if (member.every_entity && !std::exchange(progress.current, true)) ++member.current_entities;
        if (is_new && member.every_entity && entity.base > 0) {
            progress.reset = {.through = entity.base,
                              .reason = "the broker has forgotten idle entities, and numbers this one from above them",
                              .nothing_missed = true};
            entity.last_trimmed_at = state.now;
        }
        const Instant until = std::max(member.every_entity_until, grants::fenced_from(progress, entity.base + 1));
        progress.grants = {{.head = 0, .until = until}};
        progress.visit_at_next_batch();
    }
}

void on_forgotten(BrokerState& state, std::span<Entity* const> entities) {
    std::set<Secret> to_reset;
    for (Entity* entity : entities) {
        while (!entity->subscribers.empty()) {
            const Progress& progress = *entity->subscribers.back();
            Member& member = *progress.member;
            // Its grants cover the entity again if that comes back.
            member.every_entity_until =
                std::max(member.every_entity_until, grants::fenced_from(progress, entity->head + 1));
            // The reset also frees the node's cursors, which would otherwise grow without end.
            const bool missed =
                progress.applied < entity->head || (member.durable != nullptr && progress.unfinished <= entity->head);
            if (++member.entities_forgotten > state.settings.max_entities || missed) to_reset.insert(member.secret);
            withdraw(state, member, member.progress.find(entity->name));
        }
    }
    for (const Secret secret : to_reset) demand_reset(state, state.members.at(secret));
}

void suspend_all(Member& member) {
    for (Progress* progress : std::exchange(member.replays, {})) progress->delivery.queued = false;
    for (auto& [name, progress] : member.progress) {
        retransmission::halt(progress);
        progress.current = false;
        progress.taken_up_in = 0;
    }
    member.current_entities = member.entities_forgotten = 0;
    member.refused.clear();
    member.every_entity = member.scanned = false;
    member.reset_owed_in = 0;
    member.last_subscribed = {};
}

void drop_all(BrokerState& state, Member& member) {
    suspend_all(member);
    forget_earlier_sessions(state, member);
}

}  // namespace wipecast::detail::subscriptions
