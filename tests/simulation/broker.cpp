#include "tests/simulation/broker.hpp"

#include <utility>

#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"
#include "tests/simulation/describe.hpp"
#include "tests/simulation/promises/durability.hpp"
#include "tests/simulation/promises/receipts.hpp"

namespace wipecast::sim {

Broker::Broker(Stage& stage, std::string name)
    : stage_(&stage),
      world_(&stage.world),
      process_(stage.world, std::move(name), stage.mix.drift),
      settings_(stage.mix.broker),
      address_(
          stage.network.serve({.responds = [this] { return runs_ && !process_.paused(); },
                               .receive = [this](const auto& route, const auto& frame) { receive(route, frame); }})) {
    Rights rights{.name = "every node", .entities = {entity_names.begin(), entity_names.end()}};
    std::ranges::sort(rights.entities);
    rights_ = std::make_shared<const Rights>(rights);
    std::erase(rights.entities, entity_names[user]);
    rights_without_users_ = std::make_shared<const Rights>(std::move(rights));
}

void Broker::set_guards(const std::vector<Guard>& guards) {
    process_.log([] { return "loads its guards"; });
    settings_.guards = guards;
    if (!runs_) return;
    runs_->set_guards(guards, process_.now());
    carry_out_effects();
}

Status Broker::status() {
    if (BrokerCore* core = runs_->leading_core(process_.now()))
        core->call_roll([this](const Addressed& call) { return stage_->network.reaches(call.route); });
    Status status = runs_->status(process_.now());
    if (register_ && has_the_store() && serves()) register_->check(status);
    return status;
}

LogFindings Broker::latest_events() {
    BrokerCore* core = runs_->leading_core(process_.now());
    if (core == nullptr || !has_the_store()) return {};
    LogFindings findings = core->latest_events({}, process_.now());
    if (register_) register_->check(findings);
    return findings;
}

void Broker::boot(Election* election, bool new_history) {
    process_.crash();
    running_ = true;
    if (stage_->mix.lease_changes) settings_.lease = stage_->mix.broker.lease / world_->random().one_of({1, 2});
    abandon_run();
    const auto new_id = [this] { return stage_->store.new_run(); };
    runs_ = std::make_unique<RunController>(settings_, election, new_id, new_history, process_.now());
}

void Broker::abandon_run() {
    run_ = 0;
    in_run_ = committing_ = false;
    uncommitted_.clear();
    unstored_ = {};
    register_.reset();
}

void Broker::close_sockets(bool silently) {
    run_ = 0;
    in_run_ = false;
    if (std::exchange(runs_, nullptr)) stage_->network.unbind(address_, silently);
}

void Broker::halt(bool silently) {
    close_sockets(silently);
    running_ = false;
    process_.crash();
}

bool Broker::on_run_begun(const RecoveredLog& log) {
    runs_->on_run_begun(log, process_.now());
    if (runs_->core() == nullptr) return false;
    process_.log([&] {
        return "starts run " + std::to_string(run_) + " of history " + std::to_string(log.history) + " at position " +
               std::to_string(log.position.value()) + " with a lease of " + text_of(settings_.lease);
    });
    in_run_ = true;
    silent_nodes_ = {};
    pace_.emplace(*world_, settings_.longest_hold());
    started_ = world_->now();
    settles_from_ = process_.when(process_.now() + std::max(settings_.lease, log.earlier_lease));
    stage_->ledger.begin_run(log.history, settings_.lease);
    accept(log.records);
    if (stage_->mix.durable_names > 0) register_.emplace(*stage_, settings_, log);
    return true;
}

void Broker::receive(const std::string& route, const std::string& frame) {
    if (!runs_) return;
    if (process_.paused()) {
        process_.after(Duration::zero(), [this, route, frame] { receive(route, frame); });
    } else {
        handle(route, decode_node_message(frame).value());
    }
}

void Broker::on_message(const std::string& route, NodeMessage message) {
    process_.log([&] { return "<- n" + std::to_string(message.secret.value()) + ' ' + describe(message); });
    senders_[route] = message.secret;
    silent_nodes_.on_heard(message.secret);
    if (register_) register_->on_message(message);
    if (pace_) pace_->on_message(message);
    if (const auto* hello = std::get_if<Hello>(&message.body)) revisions_[message.secret] = hello->revision;
    const bool refuses = std::holds_alternative<Announce>(message.body) && !stage_->healed &&
                         world_->now() < stage_->refused_until[message.secret];
    runs_->on_message({{.route = route, .granted = refuses ? rights_without_users_ : rights_}, std::move(message)},
                      process_.now());
}

void Broker::accept(const std::vector<Record>& records) {
    for (const Record& record : records) {
        if (record.position <= stage_->ledger.position()) continue;
        check_continues_log(stage_->ledger, record);
        stage_->ledger.accept(record, world_->now());
        world_->saw(Seen::events_accepted, record.batch.count);
        process_.log([&] {
            return "ACCEPTS " + record.batch.entity + ' ' + std::to_string(record.batch.first.value()) + '-' +
                   std::to_string(record.batch.last().value()) + ", chunk " + std::to_string(record.chunk) + " of " +
                   record.batch.origin;
        });
    }
}

void Broker::on_committed(const std::vector<Record>& records, const DurableWrite& durables) {
    committing_ = false;
    if (!durables.changes.empty()) {
        // If more has changed meanwhile, the next write repeats this one.
        if (durables.number == unstored_.number) unstored_.changes.clear();
        register_->on_stored(durables.number, durables.changes);
        runs_->on_durables_stored(durables.version, process_.now());
    }
    if (records.empty() || runs_->core() == nullptr) return;
    runs_->on_committed(records.back().position, process_.now());
    if (runs_->core() == nullptr) return;
    accept(records);
    for (const Record& record : records) pace_->on_accepted(record, process_.now());
    check_log(records.back().position);
    if (const auto& next = runs_->effects().commit; next && !next->records.empty()) world_->saw(Seen::sliced_commits);
}

void Broker::check_log(Position accepted) const {
    if (!has_the_store()) return;
    check_log_size(settings_, stage_->store.committed(), uncommitted_, runs_->core()->first_retained(), accepted);
}

void Broker::carry_out_effects() {
    RunEffects& effects = runs_->effects();
    if (found_past_lost() && in_run_) world_->saw(Seen::lost_pasts_noticed);
    if (std::exchange(effects.abandon_run, false)) abandon_run();
    if (const BrokerCore* core = runs_->core()) {
        if (core->first_retained() > 1) stage_->ledger.note_trimmed();
        check_broker_memory(*core);
    }
    if (effects.commit) take_commit(*std::exchange(effects.commit, std::nullopt));
    if ((!uncommitted_.empty() || !unstored_.changes.empty()) && !std::exchange(committing_, true)) commit_later();
    send(effects);
    if (const std::optional<RunStart> start = std::exchange(effects.begin_run, std::nullopt)) {
        run_ = start->run;
        begin_run(*start);
    }
    set_alarm();
}

void Broker::take_commit(Commit commit) {
    keep_from_ = commit.keep_from;
    world_->saw(Seen::failures, commit.failures.size());
    if (!commit.durables.empty()) {
        if (has_the_store()) register_->on_changes(commit.durables);
        commit.durables.merge(unstored_.changes);
        unstored_ = {std::move(commit.durables), commit.durables_version, unstored_.number + 1};
    }
    for (Record& record : commit.records) {
        if (has_the_store()) check_not_logged_twice(stage_->ledger, record, keep_from_);
        uncommitted_.push_back(std::move(record));
        check_log(stage_->ledger.position());
    }
}

void Broker::send(RunEffects& effects) {
    std::string frame;
    for (const BrokerMessage& message : effects.broadcasts) {
        const auto* events = std::get_if<Events>(&message.body);
        if (events != nullptr) {
            check_committed(stage_->ledger, *events);
            pace_->on_broadcast(*events, process_.now());
            for (const detail::Batch& batch : events->batches) stage_->ledger.note_broadcast(batch, world_->now());
        }
        frame = events != nullptr ? topic::of_entity(events->batches.front().entity) : std::string(topic::pulse);
        encode(message, frame);
        stage_->network.publish(address_, frame);
    }
    effects.broadcasts.clear();
    check_replay_size(settings_, effects.replies);
    for (const Addressed& reply : effects.replies) {
        inspect(reply);
        if (pace_) pace_->on_reply(senders_.at(reply.route), reply.message, process_.now());
        if (register_ && has_the_store()) register_->on_reply(senders_.at(reply.route), reply.message);
        frame.clear();
        encode(reply.message, frame);
        stage_->network.reply(reply.route, frame);
    }
    effects.replies.clear();
    effects.own_closed.reset();
    for (const Diagnostic& diagnostic : std::exchange(effects.diagnostics, {})) {
        process_.log([&] { return diagnostic.message; });
    }
}

void Broker::inspect(const Addressed& reply) {
    const Ledger& ledger = stage_->ledger;
    const auto& body = reply.message.body;
    if (const auto* events = std::get_if<Events>(&body)) {
        check_committed(ledger, *events);
        silent_nodes_.on_sent(senders_.at(reply.route), *events);
        world_->saw(Seen::retransmissions);
        const detail::Batch& batch = events->batches.front();
        const EntityId entity = id_of(batch.entity);
        if (ledger.events(entity)[ledger.index_of(ledger.history(), entity, batch.first)].accepted < started_) {
            world_->saw(Seen::replays_across_runs);
        }
    } else if (const auto* settled = std::get_if<Settled>(&body)) {
        check_receipt_size(*settled, revisions_.at(senders_.at(reply.route)));
        if (settled->ranges) world_->saw(Seen::straggler_ranges);
        check_settled_in_time(ledger, senders_.at(reply.route), *settled, settings_.lease,
                              std::max(settles_from_, process_.resumes_at()), world_->now());
    } else if (const auto* subscribed = std::get_if<Subscribed>(&body)) {
        if (has_the_store()) check_committed(ledger, *subscribed);
    } else if (const auto* grant = std::get_if<Grant>(&body)) {
        world_->saw(Seen::withheld_grants, std::ranges::count_if(grant->behind, &Behind::withheld));
        world_->saw(Seen::grants_held_for_sources,
                    std::ranges::count_if(grant->behind, [](const Behind& item) { return !item.source.empty(); }));
    } else if (const auto* gaps = std::get_if<Gaps>(&body)) {
        for (const GapVerdict& gap : gaps->verdicts)
            world_->saw(gap.must_reset ? Seen::gaps_reset : Seen::gaps_vouched_for);
    } else if (const auto* reset = std::get_if<ResetOrder>(&body)) {
        if (reset->nothing_missed) world_->saw(Seen::numbers_skipped);
    } else if (const auto* welcome = std::get_if<Welcome>(&body)) {
        if (welcome->history == ~ledger.history()) world_->saw(Seen::resets_for_forgetting);
    } else if (std::holds_alternative<Refused>(body)) {
        world_->saw(world_->now() < stage_->refused_until[senders_.at(reply.route)] ? Seen::refused_commits
                                                                                    : Seen::refusals);
    } else if (std::holds_alternative<Standby>(body)) {
        world_->saw(Seen::hellos_sent_away);
    }
}

}  // namespace wipecast::sim
