#include "tests/simulation/ledger.hpp"

#include <span>

#include "lib/wire/block.hpp"

namespace wipecast::sim {

void Ledger::begin_run(std::uint64_t history, Duration lease) {
    longest_lease_ = std::max(longest_lease_, lease);
    if (first_indexes_.try_emplace(history, counts()).second) position_ = 0;
    history_ = history;
}

void Ledger::accept(const Record& record, Time now) {
    const detail::Batch& batch = record.batch;
    const EntityId entity = id_of(batch.entity);
    chunks_[record.announcer].push_back({record.chunk, record.position, entity, events_[entity].size(), batch.count});
    Sequence sequence = batch.first;
    for (BlockReader reader(*batch.block); !reader.done(); ++sequence) {
        const PackedEvent event = reader.next();
        events_[entity].push_back(
            {now, history_, sequence, event.code, std::string(event.key), batch.origin_id, record.position});
    }
    position_ = record.position;
    if (record.forgetting) {
        forgot_in_ = history_;
        floor_ = record.forgetting->floor;
    }
    ++version_;
}

void Ledger::note_broadcast(const detail::Batch& batch, Time now) {
    const EntityId entity = id_of(batch.entity);
    const std::size_t first = index_of(history_, entity, batch.first);
    for (Entry& event : std::span(events_[entity]).subspan(first, batch.count)) event.broadcast = now;
}

void Ledger::settle(EntityId entity, std::size_t index) {
    settled_[entity] = std::max(settled_[entity], index + 1);
    ++version_;
}

std::size_t Ledger::index_of(std::uint64_t history, EntityId entity, Sequence sequence) const {
    const std::vector<Entry>& events = events_[entity];
    const auto is_before = [&](const Entry& event) { return event.history == history && event.sequence < sequence; };
    const auto first = events.begin() + static_cast<std::ptrdiff_t>(first_indexes_.at(history)[entity]);
    return std::partition_point(first, events.end(), is_before) - events.begin();
}

Sequence Ledger::head(EntityId entity) const {
    const std::vector<Entry>& events = events_[entity];
    return events.empty() || events.back().history != history_ ? 0 : events.back().sequence;
}

PerEntity<std::size_t> Ledger::counts() const {
    PerEntity<std::size_t> counts{};
    for (EntityId entity = 0; entity < entity_count; ++entity) counts[entity] = events_[entity].size();
    return counts;
}

const std::vector<Ledger::Acceptance>& Ledger::chunks_of(Secret announcer) const {
    static const std::vector<Acceptance> none;
    const auto found = chunks_.find(announcer);
    return found == chunks_.end() ? none : found->second;
}

const Ledger::Acceptance* Ledger::find(Secret announcer, std::uint64_t chunk) const {
    const std::vector<Acceptance>& chunks = chunks_of(announcer);
    const auto found = std::ranges::find(chunks.rbegin(), chunks.rend(), chunk, &Acceptance::chunk);
    return found == chunks.rend() ? nullptr : &*found;
}

std::string Ledger::label(EntityId entity, std::size_t index) const {
    const Entry& event = events_[entity].at(index);
    return name_of(entity) + ' ' + std::to_string(event.sequence.value()) + " (history " +
           std::to_string(event.history) + ", accepted at " + text_of(event.accepted) + ')';
}

}  // namespace wipecast::sim
