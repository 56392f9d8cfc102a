#include "broker/core/durables.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/limits.hpp>

#include "broker/core/absences.hpp"
#include "broker/core/safe_points.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::durables {
namespace {

/// An idle node is written this often, so that the next run can say for how long it has been away.
constexpr std::chrono::minutes pause_between_idle_saves{1};

Durable& add(BrokerState& state, const std::string& name) {
    auto& [key, durable] = *state.durables.by_name.try_emplace(name).first;
    durable.name = key;
    return durable;
}

void store(BrokerState& state, const Durable& durable) {
    state.out.durables[std::string(durable.name)] = durable.record;
    state.out.durables_version = state.durables.version;
}

WallTime wall_time_of_last_word(const BrokerState& state, const Member& member) {
    return state.wall - std::chrono::floor<Millis>(state.now - member.last_heard);
}

/// Whether the log still holds every batch after the cursor.
bool can_resume(const BrokerState& state, const DurableRecord& record) {
    return record.history == state.history && record.cursor + 1 >= state.log.first() &&
           record.cursor <= state.log.committed();
}

bool asks_for_more(const Durable& durable, const Subscribe& request) {
    if (request.every) return !durable.record.every;
    return !std::ranges::all_of(request.add, [&](const Cursor& cursor) { return durable.takes(cursor.entity); });
}

/// False if the record has all of it already, or no room for the rest.
bool widen(Durable& durable, const Subscribe& request) {
    bool wider = !std::exchange(durable.enrolled, true);
    if (request.every) return !std::exchange(durable.record.every, true) || wider;
    std::vector<std::string>& entities = durable.record.entities;
    for (const Cursor& cursor : request.add) {
        if (durable.takes(cursor.entity) || !is_entity(cursor.entity)) continue;
        if (entities.size() >= limits::max_entities_per_durable_node) break;
        entities.insert(std::ranges::upper_bound(entities, cursor.entity), cursor.entity);
        wider = true;
    }
    return wider;
}

/// The last batch of the log before which the holder has finished everything; nothing if that is not known.
std::optional<Position> reached(const BrokerState& state, const Durable& durable) {
    if (!serves_all(durable)) return std::nullopt;
    Position position = state.log.committed();
    for (const auto& [name, progress] : durable.holder->progress) {
        if (!progress.current || progress.unfinished == 0) return std::nullopt;
        if (progress.unfinished > progress.entity->head) continue;
        const Log::Entry* entry = state.log.find(*progress.entity, progress.unfinished);
        if (entry == nullptr) return std::nullopt;
        position = std::min(position, entry->record.position - 1);
    }
    return position;
}

}  // namespace

void recover(BrokerState& state, RecoveredLog& recovered) {
    for (auto& [name, record] : recovered.durables) {
        Durable& durable = add(state, name);
        durable.record = std::move(record);
        durable.enrolled = true;
    }
    state.durables.why_none = std::move(recovered.why_no_durables);
    state.durables.must_warn = recovered.loses_durables;
}

Rejected objection_to(const BrokerState& state, Secret secret, const Hello& hello) {
    if (hello.name.empty()) return {"a durable node needs a name"};
    if (hello.observer) return {"an observer cannot be durable"};
    if (!state.durables.why_none.empty()) return {"the broker cannot keep durable nodes: " + state.durables.why_none};
    const auto found = state.durables.by_name.find(hello.name);
    if (found == state.durables.by_name.end()) {
        if (state.durables.by_name.size() < state.settings.max_durables) return {};
        return {"the broker is at its limit of " + std::to_string(state.settings.max_durables) +
                " durable nodes; forget those that are gone for good"};
    }
    const Member* holder = found->second.holder;
    if (holder == nullptr || holder->secret == secret || !keeps_name(state, *holder)) return {};
    return {"the durable name " + quote(hello.name) + " is held by a process on " + quote(holder->hello.host) +
                ", until that stops or has been silent for a lease",
            Code::unavailable};
}

Member* holder_of(BrokerState& state, std::string_view name) {
    const auto found = state.durables.by_name.find(name);
    return found == state.durables.by_name.end() ? nullptr : found->second.holder;
}

bool keeps_name(const BrokerState& state, const Member& holder) {
    return state.now < holder.last_heard + state.settings.lease;
}

void hold(BrokerState& state, Member& member) {
    member.durable = &add(state, member.hello.name);
    assert(member.durable->holder == nullptr);
    member.durable->holder = &member;
    member.durable->record.host = member.hello.host;
    member.durable->record.id = member.hello.id;
}

void on_removed(BrokerState& state, Member& member) {
    std::erase_if(state.durables.held_answers, [&](const auto& held) { return held.first.first == member.secret; });
    Durable* durable = std::exchange(member.durable, nullptr);
    if (durable == nullptr) return;
    durable->holder = nullptr;
    if (!durable->enrolled) {
        state.durables.by_name.erase(member.hello.name);
        return;
    }
    durable->record.last_heard = wall_time_of_last_word(state, member);
    store(state, *durable);
}

bool must_wait(const BrokerState& state, const Member& member, const Subscribe& request) {
    if (member.durable == nullptr || state.now >= state.settles_from) return false;
    if (request.scan != Scan::from_head && std::ranges::all_of(request.add, &Cursor::resume)) return false;
    return !can_resume(state, member.durable->record) || asks_for_more(*member.durable, request);
}

bool enrol(BrokerState& state, Member& member, const Subscribe& request) {
    Durable& durable = *member.durable;
    if ((!request.add.empty() || request.scan != Scan::none) && widen(durable, request)) {
        // The cursor says nothing of what was added.
        durable.record.history = 0;
        durable.record.last_heard = state.wall;
        ++state.durables.version;
        ++state.durables.departures;
        store(state, durable);
        if (std::exchange(state.durables.must_warn, false)) {
            state.report(
                Diagnostic::Level::warning, Code::store_failed,
                "node " + quote(durable.name) +
                    " is durable, but a memory store forgets it when the broker stops; use a file or PostgreSQL");
        }
    }
    return can_resume(state, durable.record);
}

Sequence start_of(BrokerState& state, const Durable& durable, Entity& entity, bool resumes) {
    // A reset covers the events up to its start, so the other nodes must have had those.
    return resumes ? finished_through(state, durable, entity).value_or(0) : safe_points::update(state, entity);
}

std::optional<Sequence> finished_through(const BrokerState& state, const Durable& durable, const Entity& entity) {
    if (!can_resume(state, durable.record)) return std::nullopt;
    const auto next = std::upper_bound(entity.batches.begin(), entity.batches.end(), durable.record.cursor);
    return next == entity.batches.end() ? entity.head : state.log.at(*next).record.batch.first - 1;
}

Sequence surely_applied(const Progress& progress) {
    const Member& member = *progress.member;
    if (member.durable == nullptr) return progress.applied;
    // The joining reset of `all` may stand for this entity's.
    const auto all = member.progress.find(built_in::all);
    return progress.joining || all == member.progress.end() || all->second.joining ? 0 : progress.applied;
}

bool serves_all(const Durable& durable) {
    const Member* holder = durable.holder;
    if (holder == nullptr || !durable.enrolled) return false;
    const auto serves = [&](std::string_view entity) {
        const auto found = holder->progress.find(entity);
        return found != holder->progress.end() && found->second.current;
    };
    return std::ranges::all_of(built_in::entities, serves) &&
           (durable.record.every ? holder->scanned : std::ranges::all_of(durable.record.entities, serves));
}

void save_cursor(BrokerState& state, Member& member) {
    if (member.durable == nullptr || !member.durable->enrolled) return;
    DurableRecord& record = member.durable->record;
    const std::optional<Position> position = reached(state, *member.durable);
    const bool moves = position && (record.history != state.history || *position > record.cursor);
    const WallTime last_heard = wall_time_of_last_word(state, member);
    if (!moves && last_heard - record.last_heard < pause_between_idle_saves) return;
    if (moves) {
        record.history = state.history;
        record.cursor = *position;
    }
    record.last_heard = last_heard;
    store(state, *member.durable);
}

void save_cursors(BrokerState& state) {
    for (auto& [name, durable] : state.durables.by_name) {
        if (durable.holder != nullptr) save_cursor(state, *durable.holder);
    }
}

void forget(BrokerState& state, Durable& durable) {
    assert(durable.holder == nullptr);
    const std::string name(durable.name);
    for (auto& [entity_name, entity] : state.entities) absences::end(entity, name, entity.head);
    state.durables.by_name.erase(name);
    state.out.durables[name] = std::nullopt;
    state.out.durables_version = ++state.durables.version;
}

void on_stored(BrokerState& state, std::uint64_t version) {
    Durables& all = state.durables;
    all.stored_version = std::max(all.stored_version, version);
    for (auto next = all.held_answers.begin(); next != all.held_answers.end();) {
        auto& [needs, answer] = next->second;
        if (needs > all.stored_version) {
            ++next;
            continue;
        }
        const Member& member = state.members.at(next->first.first);
        if (member.session == answer.session) state.out.replies.push_back({member.peer.route, std::move(answer)});
        next = all.held_answers.erase(next);
    }
}

}  // namespace wipecast::detail::durables
