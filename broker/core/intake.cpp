#include "broker/core/intake.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>

#include "broker/core/entities.hpp"
#include "broker/core/retransmission.hpp"
#include "broker/core/rounds.hpp"
#include "broker/core/settlement.hpp"
#include "broker/core/subscriptions.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/block.hpp"

namespace wipecast::detail::intake {
namespace {

void send_accepted(BrokerState& state, const Member& member, Announcer& announcer) {
    if (announcer.patient_for <= announcer.committed) announcer.patient_for = 0;
    const Millis wait = std::chrono::ceil<Millis>(std::max(state.settles_from - state.now, Duration::zero()));
    state.send(member, Accepted{.through = announcer.committed,
                                .settles_within = std::max(wait, state.settings.lease),
                                .startup_wait = wait});
}

/// The entity of each chunk, with room for its events. Throws InvalidInput, and then has added none.
std::vector<Entity*> entities_for(BrokerState& state, std::span<const Chunk> chunks) {
    std::vector<Entity*> found;
    std::vector<Entity*> distinct;
    const auto leave_out_repeats = [&] {
        distinct = found;
        std::ranges::sort(distinct, {}, &Entity::name);
        distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
    };
    try {
        for (const Chunk& chunk : chunks) found.push_back(&entities::find_or_add(state, chunk.entity));
        leave_out_repeats();
        entities::make_room_for_events(state, distinct);
    } catch (const InvalidInput&) {
        leave_out_repeats();
        for (Entity* entity : distinct) entities::erase_if_empty(state, *entity);
        throw;
    }
    return found;
}

/// Throws InvalidInput if the chunk must be refused.
Entity& admit(BrokerState& state, const Member& member, const Chunk& chunk) {
    if (const Rights& rights = member.peer.rights(); !rights.covers(chunk.entity)) {
        throw InvalidInput("the key of " + quote(rights.name) +
                               (rights.may_announce ? " may not announce " + quote(chunk.entity) : " may only listen"),
                           Code::forbidden);
    }
    check_block(*chunk.block, chunk.count);
    const auto known = state.entities.find(chunk.entity);
    if (known != state.entities.end() && known->second.has_events()) return known->second;
    return *entities_for(state, {&chunk, 1}).front();
}

void take(BrokerState& state, const Member& member, Announcer& announcer, Chunk chunk, Entity& entity) {
    if (!entity.has_events() && !is_built_in(entity.name)) ++state.entities_with_events;
    const Record& record = state.log.append({.batch = {.entity = std::move(chunk.entity),
                                                       .count = chunk.count,
                                                       .origin = member.hello.name,
                                                       .origin_id = member.hello.id,
                                                       .block = std::move(chunk.block)},
                                             .announcer = member.secret,
                                             .chunk = chunk.id,
                                             .time = state.wall,
                                             .forgetting = std::exchange(state.forgetting, nullptr)},
                                            entity);
    announcer.taken = record.chunk;
    announcer.last_position = record.position;
}

void give_to_store(BrokerState& state) {
    while (const Record* record = state.log.next_for_store(state.settings.max_commit_bytes)) {
        state.out.appends.push_back(*record);
    }
}

/// Tells the subscribers that need to know of a batch just committed, and notes whom it is sent on control.
void visit_subscribers(BrokerState& state, const Log::Entry& entry, std::set<Secret>& on_control) {
    state.visiting.swap(entry.entity->to_visit);
    for (Progress* progress : state.visiting) progress->visit_slot.reset();
    for (Progress* progress : state.visiting) {
        retransmission::on_batch(state, *progress);
        if (!progress->member->unheard.empty()) on_control.insert(progress->member->secret);
    }
    settlement::on_accepted(state, entry, state.visiting);
    state.visiting.clear();
}

void trim(BrokerState& state) {
    while (const std::optional<Secret> announcer = state.log.trim_one(state.settings.retain)) {
        forget_if_idle(state, *announcer);
    }
}

}  // namespace

void on_announce(BrokerState& state, Member& member, Announce announce) {
    Announcer& announcer = state.announcers[member.secret];
    if (announce.oldest > announcer.taken) announcer.taken = announce.oldest - 1;
    const bool is_lone = announce.chunks.size() == 1 && announcer.taken == announcer.committed;
    // Whatever comes next, a resend or more, ends the wait of an acceptance that we hold.
    bool must_answer = announcer.patient_for != 0 && announcer.patient_for <= announcer.committed;
    for (Chunk& chunk : announce.chunks) {
        const std::uint64_t id = chunk.id;
        if (id <= announcer.taken) {
            must_answer = must_answer || id <= announcer.committed;
            continue;
        }
        if (id != announcer.taken + 1 || state.log.uncommitted_bytes() >= state.settings.max_uncommitted_bytes) break;
        try {
            Entity& entity = admit(state, member, chunk);
            take(state, member, announcer, std::move(chunk), entity);
            announcer.patient_for = announce.patient && is_lone ? id : 0;
            announcer.accept_by = never;
        } catch (const InvalidInput& error) {
            // We take nothing later until `oldest` shows that this arrived, so no Accepted can seem to cover the chunk.
            state.send(member, Refused{id, error.what(), error.code()});
            ++state.counters.refused;
            break;
        }
    }
    give_to_store(state);
    if (must_answer) send_accepted(state, member, announcer);
    if (!state.store_trouble.empty() && member.hello.revision >= 1) state.send(member, Stalled{state.store_trouble});
}

std::uint64_t announce_own(BrokerState& state, std::vector<Chunk> chunks, const std::string& origin) {
    if (state.log.uncommitted_bytes() >= state.settings.max_uncommitted_bytes) {
        throw Unavailable(
            (state.store_trouble.empty() ? "the store is too far behind to take more" : state.store_trouble) +
                "; nothing was announced",
            Code::store_failed);
    }
    // The one check that can fail comes first, for all of them.
    std::vector<Entity*> targets;
    try {
        targets = entities_for(state, chunks);
    } catch (const InvalidInput&) {
        ++state.counters.refused;
        throw;
    }
    const Member self{.secret = own_secret, .hello = {.name = origin}};
    auto target = targets.begin();
    for (Chunk& chunk : chunks) {
        chunk.id = ++state.last_own_chunk;
        take(state, self, state.announcers[own_secret], std::move(chunk), **target++);
    }
    give_to_store(state);
    return state.last_own_chunk;
}

void on_committed(BrokerState& state, Position through) {
    std::vector<Secret> announcers;
    std::vector<Entity*> entities;
    std::set<Secret> on_control;
    while (state.log.committed() < std::min(through, state.log.given())) {
        const Log::Entry& entry = state.log.next_to_commit();
        const Record& record = entry.record;
        Entity& entity = *entry.entity;
        assert(record.batch.first == entity.head + 1 && record.batch.last() <= entity.numbered);
        if (record.forgetting) state.committed_floor = record.forgetting->floor;
        if (entity.head == entity.base) subscriptions::enrol_takers_of_all(state, entity);
        state.log.commit_next(state.now);
        state.counters.events += record.batch.count;
        Announcer& announcer = state.announcers[record.announcer];
        announcer.committed = record.chunk;
        const bool is_patient = announcer.patient_for == record.chunk;
        if (is_patient && state.now >= state.settles_from) {
            announcer.accept_by = state.now + state.settings.longest_acceptance_hold();
            state.held_acceptances.push_back({announcer.accept_by, record.announcer});
        } else {
            announcers.push_back(record.announcer);
        }
        if (record.announcer == own_secret) state.out.own_accepted = record.chunk;
        visit_subscribers(state, entry, on_control);
        if (entity.subscribers.empty()) continue;
        if (entities.empty() || entities.back() != &entity) entities.push_back(&entity);
        rounds::add(state, entity, record.batch, is_patient);
    }
    for (Entity* entity : entities) rounds::send_if_due(state, *entity);
    std::ranges::sort(announcers);
    announcers.erase(std::ranges::unique(announcers).begin(), announcers.end());
    for (const Secret secret : announcers) {
        if (const Member* member = state.find_member(secret)) send_accepted(state, *member, state.announcers[secret]);
    }
    for (const Secret secret : on_control) retransmission::send_replays(state, state.members.at(secret));
    trim(state);
    give_to_store(state);
}

void send_held_acceptances(BrokerState& state) {
    for (; !state.held_acceptances.empty(); state.held_acceptances.pop_front()) {
        const auto [due, secret] = state.held_acceptances.front();
        const Member* member = state.find_member(secret);
        if (member == nullptr) continue;
        Announcer& announcer = state.announcers[secret];
        if (announcer.patient_for == 0 || announcer.accept_by != due) continue;
        if (due > state.now) return;
        send_accepted(state, *member, announcer);
    }
}

void recover(BrokerState& state, RecoveredLog& recovered) {
    state.floor = state.committed_floor = recovered.floor;
    for (const auto& [name, head] : recovered.heads) entities::recover(state, name, head);
    for (Record& record : recovered.records) {
        Entity& entity = state.entities.at(record.batch.entity);
        entity.numbered = record.batch.first - 1;
        state.announcers[record.announcer] = {record.chunk, record.chunk, record.position};
        state.log.append(std::move(record), entity);
        state.log.next_for_store(UINT64_MAX);
        state.log.commit_next(state.now);
    }
    trim(state);
}

void forget_if_idle(BrokerState& state, Secret announcer) {
    const auto found = state.announcers.find(announcer);
    if (found != state.announcers.end() && found->second.last_position < state.log.first() &&
        !state.members.contains(announcer)) {
        state.announcers.erase(found);
    }
}

}  // namespace wipecast::detail::intake
