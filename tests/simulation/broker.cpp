#include "tests/simulation/broker.hpp"

#include <utility>

#include "lib/src/codec.hpp"
#include "lib/src/topic.hpp"
#include "tests/simulation/describe.hpp"
#include "tests/simulation/promises/bounded.hpp"
#include "tests/simulation/promises/durability.hpp"
#include "tests/simulation/promises/receipts.hpp"

namespace wipecast::sim {

Broker::Broker(Stage& stage)
    : stage_(&stage),
      world_(&stage.world),
      process_(stage.world, "broker", stage.mix.drift),
      store_(stage.world, stage.mix.durable),
      settings_(stage.mix.broker) {
    stage.network.serve({.responds = [this] { return running() && !process_.paused(); },
                         .receive = [this](const auto& route, const auto& frame) { receive(route, frame); }});
    start(false);
}

void Broker::start(bool new_history) {
    process_.crash();
    committing_ = false;
    restored_ = restored_ && !new_history;
    ++settings_.run;
    if (stage_->mix.lease_changes) settings_.lease = stage_->mix.broker.lease / world_->random().one_of({1, 2});
    RecoveredLog log = store_.open(settings_.run, settings_.lease, new_history);
    process_.log([&] {
        return "starts run " + std::to_string(settings_.run) + " of history " + std::to_string(log.history) +
               " at position " + std::to_string(log.position) + " with a lease of " + text_of(settings_.lease);
    });
    started_ = world_->now();
    settles_from_ = process_.when(process_.now() + std::max(settings_.lease, log.earlier_lease));
    stage_->ledger.begin_run(log.history, settings_.lease);
    accept(log.records);
    core_.emplace(settings_, std::move(log), process_.now());
    carry_out_effects();
}

void Broker::crash(Duration downtime, bool silently, bool from_backup) {
    if (!running()) return;
    world_->saw(Seen::broker_crashes);
    core_.reset();
    process_.crash();
    store_.crash();
    stage_->network.unbind(silently);
    restored_ = restored_ || (from_backup && store_.restore());
    process_.log([&] { return std::string("FAULT crashes") + (restored_ ? ", and an old backup is restored" : ""); });
    // If no node shows the broker that its past is lost, the operator says so.
    const Duration operator_acts = restored_ ? 3 * stage_->mix.lease() : Duration::zero();
    started_ = world_->now() + downtime + operator_acts;
    world_->after(downtime, [this, operator_acts] {
        start(false);
        if (!restored_) return;
        started_ += operator_acts;
        process_.after(operator_acts, [this] { start(true); });
    });
}

void Broker::receive(const std::string& route, const std::string& frame) {
    if (!running()) return;
    if (process_.paused()) {
        process_.after(Duration::zero(), [this, route, frame] { handle(route, frame); });
    } else {
        handle(route, frame);
    }
}

void Broker::handle(const std::string& route, const std::string& frame) {
    NodeMessage message = decode_node_message(frame).value();
    if (restored_) {
        // The promises do not cover a restored store until it has a new history. So only a node that can show the loss
        // gets through, and the broker must believe it.
        const auto* hello = std::get_if<Hello>(&message.body);
        const RecoveredLog& log = store_.committed();
        if (hello == nullptr || hello->history != log.history || hello->position <= log.position) return;
    }
    process_.log([&] { return "<- n" + std::to_string(message.secret) + ' ' + describe(message); });
    senders_[route] = message.secret;
    core_->on_message({.route = route}, std::move(message), process_.now());
    check_past_lost(restored_, core_->effects().past_lost);
    carry_out_effects();
}

void Broker::accept(const std::vector<Record>& records) {
    for (const Record& record : records) {
        if (record.position <= stage_->ledger.position()) continue;
        check_continues_log(stage_->ledger, record);
        stage_->ledger.accept(record, world_->now());
        world_->saw(Seen::events_accepted, record.batch.count);
        process_.log([&] {
            return "ACCEPTS " + record.batch.entity + ' ' + std::to_string(record.batch.first) + '-' +
                   std::to_string(record.batch.last()) + ", chunk " + std::to_string(record.chunk) + " of " +
                   record.batch.origin;
        });
    }
}

void Broker::commit_later() {
    if (store_.uncommitted().empty() || std::exchange(committing_, true)) return;
    const Duration most = stage_->healed ? Duration::zero() : stage_->mix.commit_delay;
    const Duration delay = std::max(world_->random().up_to(most), stalled_until_ - world_->now());
    process_.after(delay, [this, most, count = store_.uncommitted().size()] {
        // The broker hears of it in a later step, so a crash can come between the two.
        process_.after(world_->random().skewed(most), [this, records = store_.commit(count)] {
            committing_ = false;
            accept(records);
            core_->on_committed(records.back().position, process_.now());
            check_log_size(settings_, store_, core_->first_retained(), records.back().position);
            if (world_->random().percent(50)) store_.trim(core_->first_retained());
            carry_out_effects();
        });
    });
}

void Broker::carry_out_effects() {
    BrokerEffects& effects = core_->effects();
    for (Record& record : std::exchange(effects.appends, {})) {
        check_not_logged_twice(stage_->ledger, record, core_->first_retained());
        store_.append(std::move(record));
        check_log_size(settings_, store_, core_->first_retained(), stage_->ledger.position());
    }
    commit_later();
    std::string frame;
    for (const BrokerMessage& message : effects.broadcasts) {
        const auto* events = std::get_if<Events>(&message.body);
        if (events != nullptr) check_committed(stage_->ledger, *events);
        frame = events != nullptr ? topic::of_entity(events->batches.front().entity) : std::string(topic::pulse);
        encode(message, frame);
        stage_->network.publish(frame);
    }
    effects.broadcasts.clear();
    check_replay_size(settings_, effects.replies);
    for (const Addressed& reply : effects.replies) {
        inspect(reply);
        frame.clear();
        encode(reply.message, frame);
        stage_->network.reply(reply.route, frame);
    }
    effects.replies.clear();
    world_->saw(Seen::failures, std::exchange(effects.failures, {}).size());
    for (const Diagnostic& diagnostic : std::exchange(effects.diagnostics, {})) {
        process_.log([&] { return diagnostic.message; });
    }
    if (effects.past_lost) {
        world_->saw(Seen::lost_pasts_noticed);
        start(true);
        return;
    }
    process_.set_alarm(core_->next_deadline(), [this] {
        if (process_.now() >= core_->next_deadline()) core_->on_deadline(process_.now());
        carry_out_effects();
    });
}

void Broker::inspect(const Addressed& reply) {
    const Ledger& ledger = stage_->ledger;
    const auto& body = reply.message.body;
    if (const auto* events = std::get_if<Events>(&body)) {
        check_committed(ledger, *events);
        world_->saw(Seen::retransmissions);
        const Batch& batch = events->batches.front();
        const EntityId entity = id_of(batch.entity);
        if (ledger.events(entity)[ledger.index_of(ledger.history(), entity, batch.first)].accepted < started_) {
            world_->saw(Seen::replays_across_runs);
        }
    } else if (const auto* settled = std::get_if<Settled>(&body)) {
        check_settled_in_time(ledger, senders_.at(reply.route), *settled, settings_.lease,
                              std::max(settles_from_, process_.resumes_at()), world_->now());
    } else if (const auto* grant = std::get_if<Grant>(&body)) {
        world_->saw(Seen::withheld_grants, std::ranges::count_if(grant->behind, &Behind::withheld));
    }
}

}  // namespace wipecast::sim
