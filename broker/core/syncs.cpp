#include "broker/core/syncs.hpp"

#include <algorithm>
#include <set>

#include "broker/core/absences.hpp"
#include "broker/core/durables.hpp"
#include "broker/core/grants.hpp"
#include "broker/core/guards.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::syncs {
namespace {

/// Counted by their entities. Beyond it a node's sync is dropped, and the node asks again.
constexpr std::size_t max_parts_pending = 16384;
/// The answer must fit a frame.
constexpr std::size_t most_straggler_bytes = 8 * page_bytes;

void answer(BrokerState& state, Secret asker, Synced synced) {
    if (asker == own_secret) {
        state.out.own_synced.push_back(std::move(synced));
    } else if (const Member* member = state.find_member(asker)) {
        state.send(*member, std::move(synced));
    }
}

const Entity* find_guarded(const BrokerState& state, std::string_view name) {
    const auto found = state.entities.find(name);
    return found != state.entities.end() && found->second.guarded ? &found->second : nullptr;
}

Synced refusal(std::uint64_t id, std::string_view entity) {
    return {.id = id,
            .refused = true,
            .code = Code::unguarded,
            .reason = "the broker has no guard for " + quote(entity) + ", so no source could vouch for it"};
}

bool has_settled(const BrokerState& state, std::string_view name, Sequence head) {
    const auto found = state.entities.find(name);
    return found == state.entities.end() || found->second.unsettled.empty() ||
           found->second.unsettled.front().first > head;
}

/// Notes that the part's sources have answered, or that no node can be fresh for it. If neither, sets a time to look.
bool decide(BrokerState& state, PendingSync& sync, PendingSync::Part& part) {
    if (part.head || !part.fenced_because.empty()) return true;
    const Entity& entity = state.entities.find(part.entity)->second;
    GuardedEntity& guarded = *entity.guarded;
    const auto has_answered = [&](const GuardState* guard) { return guard->watermarks.at(part.entity) >= sync.mark; };
    if (std::ranges::all_of(guarded.guards, has_answered)) {
        part.head = entity.head;
        sync.built_in_heads = guards::built_in_heads(state);
        return true;
    }
    Instant vouched_until = never;
    for (const GuardState* guard : guarded.guards) {
        vouched_until = std::min(vouched_until, guards::vouched_until(*guard, entity));
    }
    if (const Instant fenced_from = std::max({vouched_until, guarded.granted_until, state.settles_from});
        fenced_from > state.now) {
        state.look_at_syncs = std::min(state.look_at_syncs, fenced_from);
        return false;
    }
    part.fenced_because = guards::why_lagging(state, *guards::lagging(state, entity), part.entity);
    guarded.counts_from = std::max(guarded.counts_from, sync.mark);
    return true;
}

bool is_over(BrokerState& state, PendingSync& sync) {
    bool over = true;
    for (PendingSync::Part& part : sync.parts) {
        over = decide(state, sync, part) && (!part.head || has_settled(state, part.entity, *part.head)) && over;
    }
    for (std::size_t index = 0; index < built_in::entities.size(); ++index) {
        over = over && has_settled(state, built_in::entities[index], sync.built_in_heads[index]);
    }
    if (state.now >= state.settles_from) return over;
    state.look_at_syncs = std::min(state.look_at_syncs, state.settles_from);
    return false;
}

/// Any other node that lacks one of those events is fenced, which makes it safe.
bool lacks_built_in(const Member& member, const PendingSync& sync) {
    for (std::size_t index = 0; member.durable != nullptr && index < built_in::entities.size(); ++index) {
        const auto found = member.progress.find(built_in::entities[index]);
        if (found == member.progress.end() || durables::surely_applied(found->second) < sync.built_in_heads[index])
            return true;
    }
    return false;
}

/// Each durable node once, though it may be absent from several of the entities.
std::vector<const Durable*> absent_from(const BrokerState& state, const PendingSync& sync) {
    std::vector<const Durable*> durables;
    std::set<const Durable*> absent;
    for (const PendingSync::Part& part : sync.parts) {
        for (const Durable* durable : absences::of(state, state.entities.at(part.entity))) {
            if (!absent.insert(durable).second) continue;
            durables.push_back(durable);
        }
    }
    return durables;
}

Synced receipt_of(const BrokerState& state, std::uint64_t id, const PendingSync& sync) {
    Synced synced{.id = id};
    std::set<Secret> subscribers;
    std::set<Secret> behind;
    for (const Durable* durable : absent_from(state, sync)) {
        if (const Member* holder = durable->holder) {
            subscribers.insert(holder->secret);
            behind.insert(holder->secret);
        }
        synced.stragglers.push_back({.node = std::string(durable->name),
                                     .node_id = durable->record.id,
                                     .fenced = true,
                                     .reason = absences::reason,
                                     .absent = true});
    }
    std::size_t bytes = 0;
    for (const PendingSync::Part& part : sync.parts) {
        if (!part.head) synced.code = Code::source_lagging;
        if (synced.reason.empty()) synced.reason = part.fenced_because;
        const Entity& entity = state.entities.at(part.entity);
        for (const Progress* progress : entity.subscribers) {
            const Member& member = *progress->member;
            if (member.hello.observer) continue;
            subscribers.insert(member.secret);
            const bool has_applied =
                part.head && durables::surely_applied(*progress) >= *part.head && !lacks_built_in(member, sync);
            if (has_applied || !behind.insert(member.secret).second) continue;
            if (bytes >= most_straggler_bytes && !member.hello.durable) continue;
            synced.stragglers.push_back(
                {.node = member.hello.name,
                 .node_id = member.hello.id,
                 .fenced = true,
                 .reason = part.head ? grants::why_behind(state, *progress) : part.fenced_because,
                 .absent = member.hello.durable});
            bytes += sizeof(ChunkStraggler) + member.hello.name.size() + synced.stragglers.back().reason.size();
        }
    }
    synced.applied = subscribers.size() - behind.size();
    return synced;
}

}  // namespace

bool begin(BrokerState& state, Secret asker, const SyncRequest& request) {
    if (state.syncs.contains({asker, request.id})) return true;
    if (state.sync_parts + request.entities.size() > max_parts_pending) return false;
    PendingSync sync;
    std::map<std::string_view, const GuardState*> sources;
    for (const std::string& name : request.entities) {
        const Entity* entity = find_guarded(state, name);
        if (entity == nullptr) {
            ++state.counters.refused;
            answer(state, asker, refusal(request.id, name));
            return true;
        }
        sync.parts.push_back({.entity = name});
        for (const GuardState* guard : entity->guarded->guards) sources.emplace(guard->guard.source, guard);
    }
    sync.mark = guards::new_mark(state);
    for (const auto& [name, guard] : sources) guards::send_mark(state, *guard);
    if (is_over(state, sync)) {
        answer(state, asker, receipt_of(state, request.id, sync));
        return true;
    }
    state.sync_parts += sync.parts.size();
    state.syncs.emplace(std::pair(asker, request.id), std::move(sync));
    return true;
}

void advance(BrokerState& state) {
    if (state.now < state.look_at_syncs) return;
    state.look_at_syncs = never;
    for (auto next = state.syncs.begin(); next != state.syncs.end();) {
        const auto [asker, id] = next->first;
        PendingSync& sync = next->second;
        const auto unguarded = std::ranges::find_if(
            sync.parts, [&](const PendingSync::Part& part) { return find_guarded(state, part.entity) == nullptr; });
        if (unguarded != sync.parts.end()) {
            answer(state, asker, refusal(id, unguarded->entity));
        } else if (is_over(state, sync)) {
            answer(state, asker, receipt_of(state, id, sync));
        } else {
            ++next;
            continue;
        }
        state.sync_parts -= sync.parts.size();
        next = state.syncs.erase(next);
    }
}

}  // namespace wipecast::detail::syncs
