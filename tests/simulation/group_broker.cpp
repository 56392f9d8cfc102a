#include "tests/simulation/group_broker.hpp"

#include <utility>

#include "tests/simulation/promises/durability.hpp"

namespace wipecast::sim {

GroupBroker::GroupBroker(Stage& stage, Group& group)
    : Broker(stage, 'b' + std::to_string(group.brokers.size() + 1)), group_(&group), store_link_(stage, process_) {
    start();
}

void GroupBroker::start() {
    boot(this, false);
    process_id_ = world_->random().id();
    term_length_ = stage_->mix.term / (stage_->mix.terms_differ ? world_->random().one_of({1, 4}) : 1);
    process_.log([&] { return "starts with a term of " + text_of(term_length_); });
    leadership_ = Leadership(term_length_);
    asking_ = false;
    stopping_for_.reset();
    set_alarm();
}

void GroupBroker::go_down(Duration downtime, bool silently) {
    halt(silently);
    back_at_ = world_->now() + downtime;
    world_->after(downtime, [this] { start(); });
}

void GroupBroker::crash(Duration downtime, bool silently) {
    if (!running()) return;
    world_->saw(Seen::broker_crashes);
    process_.log([] { return "FAULT crashes"; });
    go_down(downtime, silently);
}

void GroupBroker::stop(Duration downtime) {
    if (!running() || process_.paused() || stopping_for_) return;
    world_->saw(Seen::planned_stops);
    process_.log([] { return "FAULT is asked to stop"; });
    stopping_for_ = downtime;
    close_sockets(false);
    turn();
}

Time GroupBroker::troubled_until() const {
    const Time until = std::max({Broker::troubled_until(), store_link_.troubled_until(), back_at_});
    if (!running() || !stopping_for_) return until;
    // The request that is out and the release may both time out.
    return std::max(until, world_->now()) + term_length_ + *stopping_for_;
}

Instant GroupBroker::leads_until() {
    // Only a planted bug lets a term outlast its end, and an alarm in the past would then keep time from passing.
    return leadership_.leads_until() > process_.now() ? leadership_.leads_until() : never;
}

Standing GroupBroker::standing(Instant now) {
    return {.term = leadership_.lease().term, .reason = lease_id(now) != 0 ? "" : "it does not hold the lease"};
}

void GroupBroker::turn() {
    const Instant now = process_.now();
    if (stopping_for_) {
        if (asking_) return;
        const std::optional<Leadership::Request> last = leadership_.resign(now);
        last ? ask_for_lease(*last) : go_down(*stopping_for_, false);
        return;
    }
    if (!asking_ && now >= leadership_.next_request_at()) ask_for_lease(leadership_.request(now));
    runs_->on_deadline(now);
    carry_out_effects();
}

void GroupBroker::set_alarm() {
    process_.set_alarm(std::min(leadership_.next_request_at(), runs_->next_deadline()), [this] {
        if (run_ != 0 && process_.now() >= leadership_.leads_until()) {
            world_->saw(world_->now() == process_.resumes_at() ? Seen::lapses_in_a_pause : Seen::lapsed_terms);
        }
        turn();
    });
}

void GroupBroker::ask_for_lease(Leadership::Request request) {
    asking_ = true;
    const auto at_store = [this, request, stamp = leadership_.lease().stamp, who = holder(),
                           term = term_length_]() -> Step {
        if (request == Leadership::Request::look) {
            return [this, request, lease = stage_->shared_store.look()] {
                leadership_.on_lease(lease, process_.now());
                after_lease_answer(request);
            };
        }
        return [this, request, done = change_lease(request, stamp, who, term)] {
            leadership_.on_answer(done, process_.now());
            note_other_leaders();
            after_lease_answer(request);
        };
    };
    store_link_.ask(term_length_ / 2, at_store, [this, request] {
        process_.log([] { return "has no answer about the lease"; });
        leadership_.on_failure(process_.now());
        after_lease_answer(request);
    });
}

bool GroupBroker::change_lease(Leadership::Request request, const std::string& stamp, Holder holder,
                               Millis term_length) {
    SharedStore& store = stage_->shared_store;
    const bool takes = request == Leadership::Request::take;
    const bool renews = request == Leadership::Request::renew;
    const bool done = takes    ? store.take(stamp, holder, term_length)
                      : renews ? store.renew(holder)
                               : store.release(holder);
    world_->log("store", [&] {
        const std::string verb = takes ? "take" : renews ? "renew" : "release";
        return (done ? "lets " : "does not let ") + process_.name() + ' ' + verb + " the lease";
    });
    return done;
}

void GroupBroker::after_lease_answer(Leadership::Request request) {
    asking_ = false;
    request == Leadership::Request::release ? go_down(*stopping_for_, false) : turn();
}

void GroupBroker::note_other_leaders() {
    if (!group_->two_leaders.empty() || !leads()) return;
    for (const std::unique_ptr<GroupBroker>& other : group_->brokers) {
        if (other.get() == this || !other->leads()) continue;
        const std::string both = process_.name() + " and " + other->process_.name() + " both lead";
        group_->two_leaders = Violation(promise::one_leader, both + " at " + text_of(world_->now())).what();
    }
}

Step GroupBroker::during(std::uint64_t run, Step step) {
    return [this, run, step = std::move(step)] {
        if (run_ == run) step();
    };
}

Step GroupBroker::after_a_pause(Step try_again) {
    return [this, try_again = std::move(try_again)] { process_.after(200ms, try_again); };
}

void GroupBroker::begin_run(const RunStart& start) {
    run_holder_ = {.process = process_id_, .take = start.lease_id};
    const Step try_again = during(start.run, [this, start] { begin_run(start); });
    const auto at_store = [=, this, who = run_holder_] {
        const std::optional<RecoveredLog> log =
            stage_->shared_store.begin_run(who, start.run, start.lease, start.new_history);
        return log ? during(start.run, [this, log] { serve_run(*log); }) : after_a_pause(try_again);
    };
    store_link_.ask(term_length_ / 2, at_store, try_again);
}

void GroupBroker::serve_run(const RecoveredLog& log) {
    if (on_run_begun(log)) {
        if (!group_->runs.empty() && group_->runs.rbegin()->second != this) world_->saw(Seen::failovers);
        group_->runs[run_] = this;
    }
    carry_out_effects();
    while (std::optional<Incoming> hello = runs_->take_early_hello()) {
        world_->saw(Seen::hellos_kept);
        handle(hello->peer.route, std::move(*hello->message));
    }
}

void GroupBroker::handle(const std::string& route, NodeMessage message) {
    const auto* hello = std::get_if<Hello>(&message.body);
    if (hello != nullptr && serves() && hello->history == stage_->ledger.history() &&
        group_->runs.at(hello->run) != this) {
        world_->saw(Seen::resumptions_after_failover);
    }
    on_message(route, std::move(message));
    // The store begins a new history by itself when it must.
    if (has_the_store()) check_past_lost(false, found_past_lost());
    carry_out_effects();
}

void GroupBroker::commit_later() {
    const std::uint64_t run = run_;
    const Step try_again = during(run, [this] { commit_later(); });
    const std::vector<Record> records(uncommitted_.begin(), uncommitted_.end());
    const auto at_store = [=, this, who = run_holder_, first_retained = keep_from_, durables = unstored_] {
        if (!stage_->shared_store.append(who, run, records, first_retained)) return after_a_pause(try_again);
        stage_->store.write_durables(durables.changes, durables.number);
        return during(run, [this, records, durables] {
            uncommitted_.erase(uncommitted_.begin(), uncommitted_.begin() + std::ssize(records));
            on_committed(records, durables);
            carry_out_effects();
        });
    };
    store_link_.ask(term_length_ / 2, at_store, try_again);
}

}  // namespace wipecast::sim
