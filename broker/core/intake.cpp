#include "broker/core/intake.hpp"

#include <algorithm>

#include <wipecast/error.hpp>

#include "broker/core/retransmission.hpp"
#include "broker/core/settlement.hpp"
#include "broker/core/subscriptions.hpp"
#include "lib/src/block.hpp"
#include "lib/src/utf8.hpp"

namespace wipecast::detail::intake {
namespace {

void send_accepted(BrokerState& state, const Member& member, const Announcer& announcer) {
    const Millis wait = std::chrono::ceil<Millis>(std::max(state.settles_from - state.now, Duration::zero()));
    state.send(member, Accepted{.through = announcer.committed,
                                .settles_within = std::max(wait, state.settings.lease),
                                .startup_wait = wait});
}

/// Throws InvalidInput if the chunk must be refused.
void take(BrokerState& state, const Member& member, Announcer& announcer, Chunk chunk) {
    if (const Rights& rights = member.peer.rights(); !rights.covers(chunk.entity)) {
        throw InvalidInput("the key of " + quote(rights.name) +
                           (rights.may_announce ? " may not announce " + quote(chunk.entity) : " may only listen"));
    }
    check_block(*chunk.block, chunk.count);
    Entity& entity = state.entity(chunk.entity);
    const Record& record = state.log.append({.batch = {.entity = std::move(chunk.entity),
                                                       .count = chunk.count,
                                                       .origin = member.hello.name,
                                                       .origin_id = member.hello.id,
                                                       .block = std::move(chunk.block)},
                                             .announcer = member.secret,
                                             .chunk = chunk.id,
                                             .time = state.wall},
                                            entity);
    announcer.taken = record.chunk;
    announcer.last_position = record.position;
    state.out.appends.push_back(record);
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
    bool duplicate = false;
    for (Chunk& chunk : announce.chunks) {
        const std::uint64_t id = chunk.id;
        if (id <= announcer.taken) {
            duplicate = duplicate || id <= announcer.committed;
            continue;
        }
        if (id != announcer.taken + 1 || state.log.uncommitted_bytes() >= state.settings.max_uncommitted_bytes) break;
        try {
            take(state, member, announcer, std::move(chunk));
        } catch (const InvalidInput& error) {
            // We take nothing later until `oldest` shows that this arrived, so no Accepted can seem to cover the chunk.
            state.send(member, Refused{id, error.what()});
            ++state.counters.refused;
            break;
        }
    }
    if (duplicate) send_accepted(state, member, announcer);
}

std::uint64_t announce_own(BrokerState& state, std::vector<Chunk> chunks, const std::string& origin) {
    if (state.log.uncommitted_bytes() >= state.settings.max_uncommitted_bytes) {
        throw Unavailable("the store is too far behind to take more; nothing was announced");
    }
    // The one check that can fail comes first, for all of them.
    std::vector<std::string_view> made;
    try {
        for (const Chunk& chunk : chunks) {
            if (!state.entities.contains(chunk.entity)) made.push_back(state.entity(chunk.entity).name);
        }
    } catch (const InvalidInput&) {
        for (const std::string_view name : made) state.entities.erase(state.entities.find(name));
        ++state.counters.refused;
        throw;
    }
    const Member self{.secret = own_secret, .hello = {.name = origin}};
    for (Chunk& chunk : chunks) {
        chunk.id = ++state.last_own_chunk;
        take(state, self, state.announcers[own_secret], std::move(chunk));
    }
    return state.last_own_chunk;
}

void on_committed(BrokerState& state, Position through) {
    std::set<Secret> announcers;
    while (state.log.committed() < std::min(through, state.log.appended())) {
        Entity& entity = state.log.next_to_commit();
        if (entity.head == 0) subscriptions::on_first_batch(state, entity);
        const Log::Entry& entry = state.log.commit_next(state.now);
        const Record& record = entry.record;
        state.counters.events += record.batch.count;
        state.announcers[record.announcer].committed = record.chunk;
        announcers.insert(record.announcer);
        if (record.announcer == own_secret) state.out.own_accepted = record.chunk;
        if (!entity.subscribers.empty()) state.out.broadcasts.push_back(state.message(0, Events{{record.batch}}));
        for (Progress* progress : entity.subscribers) retransmission::expect_ack(state, *progress);
        settlement::on_accepted(state, entry);
    }
    for (const Secret secret : announcers) {
        if (const Member* member = state.find_member(secret)) send_accepted(state, *member, state.announcers[secret]);
    }
    trim(state);
}

void recover(BrokerState& state, RecoveredLog& recovered) {
    for (const auto& [name, head] : recovered.heads) {
        Entity& entity = state.entity(name);
        entity.head = entity.numbered = head;
    }
    for (Record& record : recovered.records) {
        Entity& entity = state.entity(record.batch.entity);
        entity.numbered = record.batch.first - 1;
        state.announcers[record.announcer] = {record.chunk, record.chunk, record.position};
        state.log.append(std::move(record), entity);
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
