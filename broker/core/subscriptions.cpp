#include "broker/core/subscriptions.hpp"

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "broker/core/grants.hpp"
#include "broker/core/retransmission.hpp"
#include "broker/core/settlement.hpp"
#include "lib/src/utf8.hpp"

namespace wipecast::detail::subscriptions {
namespace {

using ProgressMap = decltype(Member::progress);

Progress& enrol(Member& member, Entity& entity) {
    Progress& progress = member.progress[entity.name];
    progress.member = &member;
    progress.entity = &entity;
    progress.slot = entity.subscribers.size();
    entity.subscribers.push_back(&progress);
    return progress;
}

ProgressMap::iterator withdraw(BrokerState& state, Member& member, ProgressMap::iterator position) {
    Progress& progress = position->second;
    Entity& entity = *progress.entity;
    if (progress.current) --member.current_entities;
    retransmission::halt(progress);
    settlement::excuse(state, progress);
    entity.subscribers[progress.slot] = entity.subscribers.back();
    entity.subscribers[progress.slot]->slot = progress.slot;
    entity.subscribers.pop_back();
    const auto next = member.progress.erase(position);
    if (entity.subscribers.empty() && entity.numbered == 0) state.entities.erase(state.entities.find(entity.name));
    return next;
}

void withdraw(BrokerState& state, Member& member, std::string_view name) {
    if (const auto found = member.progress.find(name); found != member.progress.end()) withdraw(state, member, found);
}

/// Throws InvalidInput if the subscription cannot be had.
Start take_up(BrokerState& state, Member& member, const Cursor& cursor, bool limited) {
    auto found = member.progress.find(cursor.entity);
    if (found != member.progress.end() && !found->second.current && !cursor.resume) {
        // The node has no cursor, so it has let go of the earlier subscription and its grants.
        withdraw(state, member, found);
        found = member.progress.end();
    }
    const bool is_new = found == member.progress.end();
    if (is_new && limited && member.current_entities >= limits::max_entities_per_node + built_in::entities.size()) {
        throw InvalidInput("no room for entity " + quote(cursor.entity) + ": the limit is " +
                           std::to_string(limits::max_entities_per_node) + " entities a node");
    }
    const auto known = state.entities.find(cursor.entity);
    const Sequence head = known == state.entities.end() ? 0 : known->second.head;
    if (cursor.resume && (cursor.applied > cursor.received || cursor.received > head)) {
        throw InvalidInput("the cursor of entity " + quote(cursor.entity) + " is beyond the log");
    }
    Progress& progress = is_new ? enrol(member, state.entity(cursor.entity)) : found->second;
    if (is_new || !progress.current) {
        progress.current = true;
        ++member.current_entities;
        progress.received = std::max(progress.received, cursor.resume ? cursor.received : head);
        progress.applied = std::max(progress.applied, cursor.resume ? cursor.applied : head);
        if (is_new) settlement::admit(state, progress);
        settlement::account(state, progress);
        retransmission::catch_up(progress);
    }
    grants::issue(state, progress);
    return {.entity = cursor.entity, .start = progress.applied, .head = head};
}

void scan(BrokerState& state, Member& member, const Subscribe& request, Subscribed& reply) {
    member.every_entity = true;
    member.every_entity_until = state.now + state.settings.lease;
    std::size_t bytes = 0;
    for (auto next = state.entities.upper_bound(request.after); next != state.entities.end(); ++next) {
        if (next->second.head == 0) continue;
        if (bytes >= page_bytes) {
            reply.more = true;
            return;
        }
        const Cursor cursor{.entity = next->first, .resume = request.scan == Scan::from_start};
        reply.starts.push_back(take_up(state, member, cursor, false));
        bytes += cursor.entity.size() + sizeof(Start);
    }
}

void forget_earlier_sessions(BrokerState& state, Member& member) {
    for (auto next = member.progress.begin(); next != member.progress.end();) {
        next = next->second.current ? std::next(next) : withdraw(state, member, next);
    }
    if (!member.every_entity) member.every_entity_until = long_ago;
}

}  // namespace

void on_subscribe(BrokerState& state, Member& member, const Subscribe& request) {
    if (request.request == member.last_subscribed.request + 1) {
        Subscribed reply{.request = request.request};
        for (const std::string& name : request.drop) withdraw(state, member, name);
        for (const Cursor& cursor : request.add) {
            try {
                reply.starts.push_back(take_up(state, member, cursor, !request.every));
            } catch (const InvalidInput& error) {
                reply.refusal = error.what();
                ++state.counters.refused;
            }
        }
        if (request.scan != Scan::none) scan(state, member, request, reply);
        if (request.complete && !reply.more) forget_earlier_sessions(state, member);
        member.last_subscribed = std::move(reply);
    }
    if (request.request == member.last_subscribed.request) state.send(member, member.last_subscribed);
}

void on_first_batch(BrokerState& state, Entity& entity) {
    for (auto& [secret, member] : state.members) {
        if (!member.every_entity && member.every_entity_until <= state.now) continue;
        const auto found = member.progress.find(entity.name);
        const bool is_new = found == member.progress.end();
        Progress& progress = is_new ? enrol(member, entity) : found->second;
        if (is_new) progress.current = false;
        if (member.every_entity && !std::exchange(progress.current, true)) ++member.current_entities;
        progress.grants = {{.head = 0, .until = std::max(member.every_entity_until, grants::fenced_from(progress, 1))}};
    }
}

void suspend_all(Member& member) {
    for (Progress* progress : std::exchange(member.replays, {})) progress->delivery.queued = false;
    for (auto& [name, progress] : member.progress) {
        retransmission::halt(progress);
        progress.current = false;
    }
    member.current_entities = 0;
    member.every_entity = false;
    member.last_subscribed = {};
}

void drop_all(BrokerState& state, Member& member) {
    suspend_all(member);
    forget_earlier_sessions(state, member);
}

}  // namespace wipecast::detail::subscriptions
