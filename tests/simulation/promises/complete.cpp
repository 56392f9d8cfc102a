#include "tests/simulation/promises/complete.hpp"

namespace wipecast::sim {

void Hearing::on_registered() {
    registered_ = true;
    took_reset(entities_, ledger_->counts(), true);
}

std::size_t Hearing::check_event(std::uint64_t history, const detail::Batch& batch, Sequence sequence,
                                 PackedEvent event) const {
    const EntityId entity = id_of(batch.entity);
    const auto violation = [&](const std::string& what) {
        return Violation(promise::complete,
                         name_ + " got " + batch.entity + ' ' + std::to_string(sequence.value()) + what);
    };
    if (!entities_[entity]) throw violation(", which it did not ask for");
    const std::vector<Ledger::Entry>& events = ledger_->events(entity);
    const std::size_t index = ledger_->index_of(history, entity, sequence);
    if (index >= events.size() || events[index].history != history || events[index].sequence != sequence ||
        events[index].code != event.code || events[index].key != event.key ||
        events[index].origin_id != batch.origin_id) {
        throw violation(", but history " + std::to_string(history) + " has no such event there");
    }
    const Place& place = places_[entity];
    if (index < place.next) throw violation(" twice, or out of order");
    if (registered_ && index > (place.may_skip ? place.first_owed : place.next)) {
        throw violation(" with no reset for " + ledger_->label(entity, place.may_skip ? place.first_owed : place.next));
    }
    return index;
}

void Hearing::took_event(EntityId entity, std::size_t index) {
    Place& place = places_[entity];
    place = {.first_owed = std::max(place.first_owed, index + 1), .next = index + 1, .may_skip = false};
}

void Hearing::took_reset(EntitySet entities, const PerEntity<std::size_t>& counts, bool excuses_gap) {
    for (EntityId entity = 0; entity < entity_count; ++entity) {
        if (!entities[entity]) continue;
        Place& place = places_[entity];
        place.first_owed = std::max(place.first_owed, counts[entity]);
        place.may_skip = place.may_skip || excuses_gap;
    }
}

void check_reset_has_cause(const Ledger& ledger, const Hearing& hearing, bool node_gave_cause,
                           const std::string& reason) {
    if (node_gave_cause || !ledger.log_is_whole()) return;
    throw Violation(promise::complete, hearing.name() + " was reset, though it could have had every event: " + reason);
}

void check_not_logged_twice(const Ledger& ledger, const Record& appended, Position first_retained) {
    const Ledger::Acceptance* earlier = ledger.find(appended.announcer, appended.chunk);
    if (earlier == nullptr || ledger.first_of(*earlier).history != ledger.history()) return;
    if (earlier->position < first_retained) return;
    throw Violation(promise::complete, "the broker took chunk " + std::to_string(appended.chunk) + " of " +
                                           appended.batch.origin + " again, though its log holds it as " +
                                           ledger.label(earlier->entity, earlier->first));
}

}  // namespace wipecast::sim
