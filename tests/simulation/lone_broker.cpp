#include "tests/simulation/lone_broker.hpp"

#include <utility>

#include "tests/simulation/promises/durability.hpp"

namespace wipecast::sim {

LoneBroker::LoneBroker(Stage& stage) : Broker(stage, "broker") { start(false); }

void LoneBroker::start(bool new_history) {
    boot(nullptr, new_history);
    carry_out_effects();
}

void LoneBroker::begin_run(const RunStart& start) {
    process_.crash();  // No step of an earlier run is carried out, a commit or the operator's.
    restored_ = restored_ && !start.new_history;
    on_run_begun(stage_->store.open(start.run, start.lease, start.new_history));
    carry_out_effects();
}

void LoneBroker::go_down(Duration downtime, bool silently, bool from_backup) {
    if (!running()) return;
    world_->saw(Seen::broker_crashes);
    halt(silently);
    // Some of what was not committed may have reached the disk.
    if (stage_->mix.durable) {
        world_->saw(Seen::uncommitted_kept, commit(world_->random().below(uncommitted_.size() + 1)).size());
        if (!unstored_.changes.empty() && world_->random().percent(50))
            stage_->store.write_durables(unstored_.changes, unstored_.number);
    }
    world_->saw(Seen::uncommitted_lost, uncommitted_.size());
    if (from_backup && !restored_ && stage_->store.backup_is_behind()) {
        stage_->store.restore();
        restored_ = true;
    }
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

void LoneBroker::handle(const std::string& route, NodeMessage message) {
    if (restored_) {
        // The promises do not cover a restored store until it has a new history. So only a node that can show the loss
        // gets through, and the broker must believe it.
        const auto* hello = std::get_if<Hello>(&message.body);
        const RecoveredLog& log = stage_->store.committed();
        if (hello == nullptr || hello->history != log.history || hello->position <= log.position) return;
    }
    on_message(route, std::move(message));
    // A node that is turned away, as at the limit on durable names, is not served and need not be believed.
    const auto is_rejection = [](const Addressed& reply) {
        return std::holds_alternative<Rejected>(reply.message.body);
    };
    check_past_lost(restored_ && std::ranges::none_of(runs_->effects().replies, is_rejection), found_past_lost());
    carry_out_effects();
}

std::vector<Record> LoneBroker::commit(std::size_t count) {
    std::vector<Record> records;
    for (; records.size() < count; uncommitted_.pop_front()) records.push_back(std::move(uncommitted_.front()));
    stage_->store.commit(records);
    return records;
}

void LoneBroker::commit_later() {
    const Duration most = stage_->healed ? Duration::zero() : stage_->mix.commit_delay;
    const Duration delay = std::max(world_->random().up_to(most), stalled_until_ - world_->now());
    process_.after(delay, [this, most, count = uncommitted_.size(), durables = unstored_] {
        stage_->store.write_durables(durables.changes, durables.number);
        // The broker hears of it in a later step, so a crash can come between the two.
        process_.after(world_->random().skewed(most), [this, records = commit(count), durables] {
            on_committed(records, durables);
            if (world_->random().percent(50)) stage_->store.trim(runs_->core()->first_retained());
            carry_out_effects();
        });
    });
}

void LoneBroker::set_alarm() {
    process_.set_alarm(runs_->next_deadline(), [this] {
        runs_->on_deadline(process_.now());
        carry_out_effects();
    });
}

}  // namespace wipecast::sim
