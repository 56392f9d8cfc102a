#include "broker/core/absences.hpp"

#include <algorithm>

#include <wipecast/text.hpp>

#include "broker/core/durables.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::absences {
namespace {

bool is_subscriber(const Durable& durable, std::string_view entity) {
    return durable.holder != nullptr && durable.holder->progress.contains(entity);
}

/// Empty unless the node is absent.
std::string why_absent(const BrokerState& state, const Durable& durable) {
    const Member* holder = durable.holder;
    if (holder == nullptr) return reason;
    if (holder->disconnected) return "its connection has closed, and its cache may still be serving";
    if (!durables::keeps_name(state, *holder)) {
        return "silent for " + format_duration(state.now - holder->last_heard) + ", and its cache may still be serving";
    }
    if (durables::serves_all(durable)) return {};
    if (holder->current_entities == 0 || (durable.record.every && holder->every_entity)) return "it is joining";
    const auto lacking = std::ranges::find_if(
        durable.record.entities, [&](const std::string& entity) { return !is_subscriber(durable, entity); });
    if (!durable.record.every && lacking == durable.record.entities.end()) return "it is joining";
    return "it does not listen to " + (durable.record.every ? "every entity" : quote(*lacking)) +
           " as it did; if that is meant, stop it and forget it";
}

/// Counts the events that wait for it in the entities of which it is no subscriber.
void add_lag(const BrokerState& state, const Durable& durable, NodeStatus& node) {
    const auto add = [&](const Entity& entity) {
        if (is_subscriber(durable, entity.name) || entity.batches.empty()) return;
        const Sequence before_log = state.log.at(entity.batches.front()).record.batch.first - 1;
        const Sequence finished = durables::finished_through(state, durable, entity).value_or(before_log);
        const Log::Entry* oldest = state.log.find(entity, finished + 1);
        if (oldest == nullptr) return;
        node.lag_events += entity.head - finished;
        node.lag = std::max(node.lag, state.wall - oldest->record.time);
    };
    if (durable.record.every) {
        for (const auto& [name, entity] : state.entities) add(entity);
        return;
    }
    const auto add_named = [&](std::string_view name) {
        if (const auto found = state.entities.find(name); found != state.entities.end()) add(found->second);
    };
    std::ranges::for_each(built_in::entities, add_named);
    std::ranges::for_each(durable.record.entities, add_named);
}

}  // namespace

std::vector<const Durable*> of(const BrokerState& state, const Entity& entity) {
    std::vector<const Durable*> absent;
    for (const auto& [name, durable] : state.durables.by_name) {
        if (durable.takes(entity.name) && !is_subscriber(durable, entity.name)) absent.push_back(&durable);
    }
    return absent;
}

void begin(const BrokerState& state, Entity& entity, Sequence first) {
    if (std::exchange(entity.absences_as_of, state.durables.departures) == state.durables.departures) return;
    for (const Durable* durable : of(state, entity)) {
        if (entity.absences.contains(durable->name)) continue;
        entity.absences.emplace(durable->name, entity.stragglers.add({.node = std::string(durable->name),
                                                                      .node_id = durable->record.id,
                                                                      .fenced = true,
                                                                      .first = first,
                                                                      .last = StragglerList::open,
                                                                      .reason = reason,
                                                                      .absent = true}));
    }
}

void end(Entity& entity, std::string_view name, Sequence last) {
    const auto found = entity.absences.find(name);
    if (found == entity.absences.end()) return;
    const auto range = found->second;
    range->second.first > last ? entity.stragglers.erase(range) : entity.stragglers.close(range, last);
    entity.absences.erase(found);
}

void clear(Entity& entity) {
    for (const auto& [name, range] : entity.absences) entity.stragglers.erase(range);
    entity.absences.clear();
    entity.absences_as_of = 0;
}

void add_to_status(const BrokerState& state, std::vector<NodeStatus>& nodes) {
    for (const auto& [name, durable] : state.durables.by_name) {
        std::string why = durable.enrolled ? why_absent(state, durable) : "";
        if (why.empty()) continue;
        const DurableRecord& record = durable.record;
        const auto is_its_row = [&](const NodeStatus& node) { return node.durable && node.name == durable.name; };
        auto row = std::ranges::find_if(nodes, is_its_row);
        if (row == nodes.end()) {
            const Millis silence = durable.holder != nullptr
                                       ? std::chrono::floor<Millis>(state.now - durable.holder->last_heard)
                                       : std::max(state.wall - record.last_heard, Millis::zero());
            row = nodes.insert(
                row, {.name = name, .id = record.id, .host = record.host, .silent_for = silence, .durable = true});
        }
        row->every_entity = record.every;
        row->entities = record.every ? std::vector<std::string>() : record.entities;
        row->entity_count = row->entities.size();
        row->fresh = false;
        row->absent = true;
        row->reason = std::move(why);
        add_lag(state, durable, *row);
    }
}

}  // namespace wipecast::detail::absences
