#include "tests/simulation/dispatcher.hpp"

#include "tests/simulation/promises/bounded.hpp"

namespace wipecast::sim {

Dispatcher::Dispatcher(Stage& stage, Process& process, NodeCore& core, ListenerMap& listeners, Evictor& evictor,
                       Role role, const NodeSettings& settings, Step flush)
    : stage_(&stage),
      world_(&stage.world),
      process_(&process),
      core_(&core),
      listeners_(&listeners),
      evictor_(&evictor),
      sheltered_(role == Role::sheltered),
      observer_(role == Role::observer),
      collapse_after_(settings.collapse_after),
      flush_(std::move(flush)) {
    if (settings.identity.durable) purger_.emplace(stage, process, core, settings.identity.name, flush_);
}

void Dispatcher::add_listener(const std::shared_ptr<Registration>& listener, const std::string& name,
                              EntitySet entities) {
    hearings_.try_emplace(listener->id, stage_->ledger, name, entities);
    if (purger_) purger_->add_listener(listener, entities);
}

void Dispatcher::slow_down(Duration per_call, Duration length) {
    process_->log([&] { return "FAULT listeners take up to " + text_of(per_call) + " for " + text_of(length); });
    slow_call_ = std::max(slow_call_, per_call);
    slow_until_ = std::max(slow_until_, world_->now() + length);
}

void Dispatcher::make_throw(std::uint64_t percent, Duration length) {
    process_->log([&] { return "FAULT " + std::to_string(percent) + "% of calls throw for " + text_of(length); });
    throw_percent_ = percent;
    throws_until_ = world_->now() + length;
}

Duration Dispatcher::hold_up() {
    if (world_->now() < blocked_until_) return blocked_until_ - world_->now();
    if (world_->now() < slow_until_) return world_->random().skewed(slow_call_);
    if (sheltered_ || stage_->healed || !world_->random().percent(15)) return Duration::zero();
    return world_->random().skewed(2 * stage_->mix.latency);
}

void Dispatcher::wake() {
    if (busy_ || core_->closing() || !core_->inbox().may_have_job()) return;
    busy_ = true;
    process_->after(world_->random().up_to(20us), [this] { take_job(); });
}

void Dispatcher::take_job() {
    std::optional<Job> job = core_->take_job();
    if (!job) {
        busy_ = false;
        flush_();
        return;
    }
    job_ = std::move(*job);
    entity_ = id_of(job_.entity);
    history_ = core_->session().welcome().history;
    delivery_.emplace(job_, *listeners_);
    evictor_->on_job(job_);
    if (!job_.only.empty()) world_->saw(Seen::second_tries);
    process_->after(hold_up() / 4, [this] {
        process_->log([&] {
            if (job_.reset) return "runs a reset of " + job_.entity + ": " + job_.reset->reason;
            return "runs " + job_.entity + ' ' + std::to_string(job_.from.value()) + '-' +
                   std::to_string(job_.batch.last().value());
        });
        proceed();
    });
}

void Dispatcher::proceed() {
    do {
        while (called_ < delivery_->listeners().size()) {
            const std::shared_ptr<Registration>& listener = delivery_->listeners()[called_++];
            if (!listener->active) continue;
            const Call call = begin_call(listener);
            if (const Duration length = hold_up(); length > Duration::zero()) {
                world_->saw(Seen::slow_calls);
                process_->after(length, [this, call] {
                    end_call(call);
                    proceed();
                });
                return;
            }
            end_call(call);
        }
        called_ = 0;
    } while (delivery_->next(!threw_.empty(), world_->random().percent(10) || core_->closing()));
    core_->finish(job_, {.done = delivery_->done(), .threw = std::exchange(threw_, {}), .trouble = "planned"},
                  process_->now());
    if (const auto found = core_->inbox().streams().find(job_.entity);
        collapse_after_ > 0 && found != core_->inbox().streams().end() && found->second.epoch == job_.epoch &&
        !listeners_->listeners_of(job_.entity).empty()) {
        check_collapsed(process_->name(), found->second, purger_.has_value(), collapse_after_);
    }
    busy_ = false;
    flush_();
}

Dispatcher::Call Dispatcher::begin_call(const std::shared_ptr<Registration>& registration) {
    const Registration& listener = *registration;
    const Hearing& hearing = hearings_.at(listener.id);
    Call call{.listener = listener.id, .counts = stage_->ledger.counts()};
    const Sequence sequence = job_.from + delivery_->done();
    if (purger_) {
        call.purge = purger_->begin(registration, hearing.entities(), job_, history_, sequence);
        return call;
    }
    // To `on`, anything built in is a reset of its one entity, and there is nothing more that it could drop.
    const bool is_on = listener.kind == Registration::Kind::on;
    const EntitySet reset_drops = is_on || entity_ == all ? every_entity : EntitySet().set(entity_);
    if (job_.reset) {
        world_->saw(job_.reset->joining ? Seen::joining_resets_heard : Seen::ordered_resets_heard);
        const bool is_collapse = collapse_after_ > 0 && job_.reset->reason.ends_with("events were waiting");
        if (is_collapse) world_->saw(Seen::inbox_collapses);
        check_reset_has_cause(stage_->ledger, hearing, gave_cause_for_reset_ || is_collapse, job_.reset->reason);
        call.dropped = reset_drops;
        return call;
    }
    BlockReader reader(*job_.batch.block, sequence - job_.batch.first);
    const PackedEvent event = reader.next();
    if (is_on && built_ins[entity_]) {
        call.dropped = reset_drops;
    } else {
        call.event = hearing.check_event(history_, job_.batch, sequence, event);
        if (event.is_reset()) call.dropped = reset_drops;
    }
    world_->saw(event.is_reset() ? Seen::announced_resets_heard : Seen::events_heard);
    if (built_ins[entity_]) world_->saw(Seen::built_in_events_heard);
    if (listener.every) world_->saw(Seen::events_heard_by_every);
    return call;
}

void Dispatcher::end_call(const Call& call) {
    Hearing& hearing = hearings_.at(call.listener);
    const std::uint64_t chance = world_->now() < throws_until_ ? throw_percent_ : stage_->mix.throws;
    const bool throws = !sheltered_ && !stage_->healed && world_->random().percent(chance);
    process_->log([&] {
        return hearing.name() + (throws ? " throws at " : " takes ") + job_.entity + ' ' +
               (job_.reset ? "reset" : std::to_string(job_.from.value() + delivery_->done()));
    });
    if (purger_) purger_->end(call.purge, throws);
    if (throws) {
        world_->saw(job_.reset ? Seen::reset_throws : Seen::listener_throws);
        gave_cause_for_reset_ = true;
        threw_.push_back(call.listener);
        return;
    }
    if (call.event) hearing.took_event(entity_, *call.event);
    hearing.took_reset(call.dropped, call.counts, job_.reset.has_value());
    if (call.event && observer_) world_->saw(Seen::events_observed);
}

}  // namespace wipecast::sim
