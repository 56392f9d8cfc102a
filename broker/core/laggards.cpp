#include "broker/core/laggards.hpp"

#include <algorithm>
#include <ranges>

#include <wipecast/event.hpp>

#include "broker/core/absences.hpp"
#include "broker/core/durables.hpp"

namespace wipecast::detail::laggards {
namespace {

Position first_missed_of(const BrokerState& state, const Progress& progress) {
    if (progress.applied >= progress.entity->head) return state.log.committed() + 1;
    const Log::Entry* entry = state.log.find(*progress.entity, progress.applied + 1);
    return entry != nullptr ? entry->record.position : state.log.first();
}

/// The spans are kept apart and within the log, so there are never more of them than batches.
void note_unnamed(BrokerState& state, Position first, Position last) {
    std::map<Position, Position>& spans = state.unnamed;
    spans.erase(spans.begin(), spans.lower_bound(state.log.first()));
    if (first > last) return;
    for (auto next = spans.lower_bound(first); next != spans.end() && next->second <= last; next = spans.erase(next)) {
        first = std::min(first, next->second);
        last = std::max(last, next->first);
    }
    spans.emplace(last, first);
}

bool has_unnamed(const BrokerState& state, Position position) {
    const auto span = state.unnamed.lower_bound(position);
    if (span != state.unnamed.end() && span->second <= position) return true;
    return std::ranges::any_of(state.comebacks, [&](const auto& node) { return node.second.first_missed <= position; });
}

Sequence surely_applied(const Progress& progress) {
    const Member& member = *progress.member;
    const auto is_joining = [](const auto& other) { return other.second.joining; };
    // A listener of one entity has only that entity's joining reset in place of the built-in events.
    const bool may_lack = member.durable != nullptr && !member.every_entity && is_built_in(progress.entity->name) &&
                          std::ranges::any_of(member.progress, is_joining);
    return may_lack ? 0 : durables::surely_applied(progress);
}

}  // namespace

Position first_missed(const BrokerState& state, const Member& member) {
    // It also misses the entities that come into being later.
    Position first = state.log.committed() + 1;
    for (const auto& [name, progress] : member.progress) first = std::min(first, first_missed_of(state, progress));
    return first;
}

void on_leaving(BrokerState& state, const Progress& progress) {
    const Hello& node = progress.member->hello;
    if (node.observer || node.durable || progress.entity->batches.empty()) return;
    note_unnamed(state, first_missed_of(state, progress), progress.entity->batches.back());
}

void drop_oldest_loss(BrokerState& state) {
    const Loss& loss = state.losses.front();
    const auto positions = std::views::iota(state.log.first().value(), state.log.committed().value() + 1);
    const auto later = std::ranges::partition_point(positions, [&](std::uint64_t position) {
        return state.log.at(position).accepted_at < loss.at + state.settings.lost_shown_for;
    });
    note_unnamed(state, loss.first_missed, later == positions.end() ? state.log.committed() : Position(*later - 1));
    state.losses.pop_front();
}

void begin_comeback(BrokerState& state, Secret node) {
    const auto loss = std::ranges::find(state.losses, node, &Loss::secret);
    if (loss == state.losses.end()) return;
    state.comebacks[node] = {.first_missed = loss->first_missed, .entities = loss->applied.size()};
    state.losses.erase(loss);
}

void on_no_cursor(BrokerState& state, Secret node) {
    if (const auto found = state.comebacks.find(node); found != state.comebacks.end())
        found->second.has_cursors = false;
}

void end_comeback(BrokerState& state, const Member& member) {
    const auto found = state.comebacks.find(member.secret);
    if (found == state.comebacks.end()) return;
    const Comeback& comeback = found->second;
    if (!comeback.has_cursors || member.progress.size() < comeback.entities)
        note_unnamed(state, comeback.first_missed, state.log.committed());
    state.comebacks.erase(found);
}

Instant Successors::replaced_at(const Member& member) {
    if (member.hello.durable || state_->now - member.last_heard < state_->settings.lease) return never;
    return first_join(member.hello.name, member.last_heard);
}

Instant Successors::first_join(std::string_view name, Instant after) {
    if (!joins_) {
        joins_.emplace();
        for (const auto& [secret, member] : state_->members) {
            if (!member.progress.empty() && !member.hello.observer)
                joins_->emplace_back(member.hello.name, member.joined_at);
        }
        for (const Loss& loss : state_->losses) joins_->emplace_back(loss.node.name, loss.joined_at);
        std::ranges::sort(*joins_);
    }
    const auto next = std::ranges::upper_bound(*joins_, Join(name, after));
    return next != joins_->end() && next->first == name ? next->second : never;
}

Laggards at(const BrokerState& state, const Log::Entry& entry, Successors& successors) {
    const Sequence last = entry.record.batch.last();
    // Until its first lease is over, a run cannot tell which nodes an earlier one had.
    Laggards found{.complete = entry.accepted_at >= state.settles_from && !has_unnamed(state, entry.record.position)};
    // From its start, a successor answers for the name.
    const auto add = [&](std::string_view name, Sequence applied, Instant replaced_at) {
        if (entry.accepted_at < replaced_at) found.named.push_back({name, applied, replaced_at != never});
    };
    for (const Progress* progress : entry.entity->subscribers) {
        const Sequence applied = surely_applied(*progress);
        if (applied < last) add(progress->member->hello.name, applied, successors.replaced_at(*progress->member));
    }
    for (const Durable* durable : absences::of(state, *entry.entity)) {
        const Sequence finished = durables::finished_through(state, *durable, *entry.entity).value_or(0);
        if (finished < last) add(durable->name, finished, never);
    }
    for (const Loss& loss : state.losses) {
        const std::optional<Sequence> applied = loss.applied_of(entry.entity->name);
        if (!applied || *applied >= last) continue;
        const Instant expires = loss.at + state.settings.lost_shown_for;
        if (state.now < expires) {
            add(loss.node.name, *applied, successors.replaced_at(loss));
        } else if (entry.accepted_at < std::min(expires, successors.replaced_at(loss))) {
            found.complete = false;
        }
    }
    std::ranges::sort(found.named, {}, &Laggard::name);
    return found;
}

}  // namespace wipecast::detail::laggards
