#include "tests/simulation/purger.hpp"

namespace wipecast::sim {

Purger::Purger(Stage& stage, Process& process, NodeCore& core, const std::string& name, Step flush)
    : stage_(&stage), process_(&process), core_(&core), cache_(&stage.outside[name]), flush_(std::move(flush)) {}

void Purger::add_listener(const std::shared_ptr<const Registration>& listener, EntitySet held) {
    EntitySet heard;
    for (const auto& [id, other] : listeners_) {
        if (other.registration->active) heard |= other.heard;
    }
    listeners_[listener->id] = {.registration = listener, .resets_owed = heard & held & ~built_ins};
}

Purger::Call Purger::begin(std::shared_ptr<const Registration> listener, EntitySet held, const Job& job,
                           std::uint64_t history, Sequence sequence) {
    const Ledger& ledger = stage_->ledger;
    const EntityId entity = id_of(job.entity);
    Call call{.listener = std::move(listener), .entity = entity, .is_reset = job.reset.has_value()};
    if (stage_->mix.again > Duration::zero()) call.hold = core_->hold(job.entity);
    if (!built_ins[entity]) held = EntitySet().set(entity);
    if (const Sequence last = job.reset ? job.reset->through : sequence; last > 0) {
        const std::size_t end = ledger.index_of(history, entity, last + 1);
        // After numbers were skipped, a reset may stand for no event of this history.
        if (end > ledger.index_of(history, entity, 0))
            check_others_went_first(ledger, stage_->safe_count, process_->name(), entity, end);
        if (!job.reset) call.drops.push_back({held, entity, end - 1, end});
    }
    if (!job.reset) {
        stage_->world.saw(cache_->has_applied(entity, call.drops[0].first) ? Seen::events_purged_again
                                                                           : Seen::events_purged);
        check_upcoming(job, sequence);
        return call;
    }
    stage_->world.saw(Seen::outside_resets);
    for (EntityId other = 0; other < entity_count; ++other) {
        if (other == entity || (job.reset->joining && (entity == all || built_ins[other])))
            call.drops.push_back({held, other, 0, stage_->safe_count(other)});
    }
    return call;
}

void Purger::check_upcoming(const Job& job, Sequence after) const {
    const std::vector<Event> events = core_->inbox().upcoming(job.entity, after, 8);
    if (events.empty()) return;
    const EntityId entity = id_of(job.entity);
    const std::size_t index =
        stage_->ledger.index_of(core_->session().welcome().history, entity, events.back().sequence);
    check_others_went_first(stage_->ledger, stage_->safe_count, process_->name(), entity, index + 1);
}

void Purger::on_returned(const Call& call) {
    note(call, call.hold ? OutsideCache::Work::applied : OutsideCache::Work::finished);
    Listener& listener = listeners_.at(call.listener->id);
    listener.heard.set(call.entity);
    if (!call.is_reset) return;
    const EntitySet covered = listener.resets_owed & (call.entity == all ? every_entity : EntitySet().set(call.entity));
    stage_->world.saw(Seen::late_listeners_reset, covered.count());
    listener.resets_owed &= ~covered;
}

void Purger::end(const Call& call, bool threw) {
    if (!threw) on_returned(call);
    if (!call.hold) return;
    process_->after(threw ? Duration::zero() : stage_->world.random().up_to(stage_->mix.again), [this, call, threw] {
        if (core_->closed()) return;
        stage_->world.saw(Seen::holds_released);
        process_->log([&] { return "releases " + call.hold->entity + ' ' + std::to_string(call.hold->from.value()); });
        // Work is given up with its stream, as it is in a crash.
        const bool is_given_up = !call.listener->active && !built_ins[id_of(call.hold->entity)];
        if (!threw && !is_given_up) note(call, OutsideCache::Work::finished);
        core_->release(*call.hold, process_->now());
        flush_();
    });
}

void Purger::note(const Call& call, OutsideCache::Work work) {
    for (const OutsideCache::Drop& drop : call.drops) cache_->note(drop, work);
}

}  // namespace wipecast::sim
