#include "broker/core/entities.hpp"

#include <algorithm>
#include <cassert>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>

#include "broker/core/subscriptions.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::entities {
namespace {

constexpr Duration pause_after_poor_search = Millis(100);

bool is_idle(const Entity& entity) {
    const auto takes_every = [](const Progress* progress) { return progress->member->every_entity; };
    return entity.has_events() && entity.numbered == entity.head && entity.batches.empty() &&
           entity.unsettled.empty() && !is_built_in(entity.name) && !entity.guarded &&
           std::ranges::all_of(entity.subscribers, takes_every);
}

/// A search visits every entity, so one that frees little is not repeated at once.
void look_for_idle(BrokerState& state) {
    if (state.now < state.next_look_for_idle) return;
    const std::size_t known = state.idle.size();
    state.idle.clear();
    for (const auto& [name, entity] : state.entities) {
        if (is_idle(entity)) state.idle.push_back(name);
    }
    if (state.idle.size() < known + (state.entities.size() / 64)) {
        state.next_look_for_idle = state.now + pause_after_poor_search;
    }
}

bool is_full(const BrokerState& state) {
    const std::size_t limit = state.settings.max_entities + state.idle.size();
    const auto is_known = [&](std::string_view name) { return state.entities.contains(name); };
    return state.entities.size() >= limit &&
           state.entities.size() - std::ranges::count_if(built_in::entities, is_known) >= limit;
}

[[noreturn]] void refuse(const BrokerState& state, std::string_view name) {
    throw InvalidInput("no room for entity " + quote(name) + ": the limit is " +
                           std::to_string(state.settings.max_entities) + " entities a broker, and all are in use",
                       Code::over_limit);
}

Entity& add(BrokerState& state, std::string_view name, Sequence base, Sequence head) {
    auto& [key, entity] = *state.entities.try_emplace(std::string(name)).first;
    entity.name = key;
    entity.base = base;
    entity.head = entity.numbered = head;
    return entity;
}

void forget(BrokerState& state, const std::vector<Entity*>& idle) {
    subscriptions::on_forgotten(state, idle);
    Forgetting forgetting;
    for (const Entity* entity : idle) {
        assert(entity->subscribers.empty() && entity->to_visit.empty());
        state.floor = std::max(state.floor, entity->head);
        forgetting.entities.push_back(std::move(state.entities.extract(state.entities.find(entity->name)).key()));
    }
    forgetting.floor = state.floor;
    state.forgetting = std::make_shared<const Forgetting>(std::move(forgetting));
    state.entities_with_events -= idle.size();
    state.idle.clear();
    state.report(Diagnostic::Level::info, Code::none,
                 "forgot " + std::to_string(idle.size()) + " idle entities, to make room");
}

}  // namespace

Entity& find_or_add(BrokerState& state, std::string_view name) {
    if (const auto found = state.entities.find(name); found != state.entities.end()) return found->second;
    check_entity(name);
    // Every subscriber needs the built-in entities, so there is always room for them.
    if (!is_built_in(name) && is_full(state)) {
        look_for_idle(state);
        if (is_full(state)) refuse(state, name);
    }
    const Sequence base = base_of(state, name);
    return add(state, name, base, base);
}

Entity& find_or_add_guarded(BrokerState& state, std::string_view name) {
    if (const auto found = state.entities.find(name); found != state.entities.end()) return found->second;
    return add(state, name, state.floor, state.floor);
}

void recover(BrokerState& state, std::string_view name, Sequence head) {
    if (!is_built_in(name)) ++state.entities_with_events;
    add(state, name, 0, head);
}

Sequence base_of(const BrokerState& state, std::string_view name) {
    if (const auto found = state.entities.find(name); found != state.entities.end()) return found->second.base;
    return is_built_in(name) ? 0 : state.floor;
}

void make_room_for_events(BrokerState& state, std::span<Entity* const> wanted) {
    const auto is_new = [](const Entity* entity) { return !entity->has_events() && !is_built_in(entity->name); };
    const auto first_new = std::ranges::find_if(wanted, is_new);
    if (first_new == wanted.end()) return;
    const std::size_t needed = state.entities_with_events + std::ranges::count_if(wanted, is_new);
    if (needed <= state.settings.entities_kept) return;

    if (state.idle.empty()) look_for_idle(state);
    const std::set<const Entity*> spared(wanted.begin(), wanted.end());
    std::vector<Entity*> idle;
    for (const std::string& name : state.idle) {
        Entity& entity = state.entities.find(name)->second;
        if (is_idle(entity) && !spared.contains(&entity)) idle.push_back(&entity);
    }
    const bool fits = needed - idle.size() <= state.settings.max_entities;
    if (!fits || idle.empty()) state.idle.clear();
    if (!fits) refuse(state, (*first_new)->name);
    if (!idle.empty()) forget(state, idle);
}

void erase_if_empty(BrokerState& state, Entity& entity) {
    if (entity.subscribers.empty() && !entity.has_events() && !entity.guarded)
        state.entities.erase(state.entities.find(entity.name));
}

}  // namespace wipecast::detail::entities
