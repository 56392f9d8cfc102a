#include "tests/simulation/store.hpp"

namespace wipecast::sim {

RecoveredLog Store::open(std::uint64_t run, Millis lease, bool new_history) {
    if (!durable_ || new_history || histories_ == 0) {
        if (histories_ > 0) world_->saw(Seen::new_histories);
        if (!durable_) disk_.log.durables.clear();
        disk_.log = {.history = ++histories_, .durables = std::move(disk_.log.durables)};
    } else {
        world_->saw(Seen::recovered_logs);
        disk_.log.runs.push_back({.run = disk_.run, .end = disk_.log.position});
    }
    disk_.run = run;
    last_durable_write_ = 0;
    if (durable_) disk_.log.earlier_lease = longest_lease_;
    longest_lease_ = std::max(longest_lease_, lease);
    return disk_.log;
}

void Store::commit(const std::vector<Record>& records) {
    for (const Record& record : records) {
        if (record.position <= disk_.log.position) {
            world_->saw(Seen::repeated_appends);
            continue;
        }
        if (record.forgetting) forget(*record.forgetting);
        disk_.log.position = record.position;
        disk_.log.heads[record.batch.entity] = record.batch.last();
        disk_.log.records.push_back(record);
    }
}

void Store::write_durables(const DurableChanges& changes, std::uint64_t number) {
    if (number < last_durable_write_) return;
    last_durable_write_ = number;
    for (const auto& [name, record] : changes) {
        if (record) {
            disk_.log.durables[name] = *record;
        } else {
            disk_.log.durables.erase(name);
        }
    }
}

void Store::forget(const Forgetting& forgetting) {
    world_->saw(Seen::forgettings);
    RecoveredLog& log = disk_.log;
    log.floor = forgetting.floor;
    for (const std::string& entity : forgetting.entities) log.heads.erase(entity);
    // A real store trims at every commit, and this one only now and then.
    const auto is_forgotten = [&](const Record& record) { return !log.heads.contains(record.batch.entity); };
    log.records.erase(log.records.begin(), std::find_if(log.records.rbegin(), log.records.rend(), is_forgotten).base());
}

void Store::trim(Position first_retained) {
    const auto is_trimmed = [&](const Record& record) { return record.position < first_retained; };
    world_->saw(Seen::trimmed_records, std::erase_if(disk_.log.records, is_trimmed));
}

bool Store::backup_is_behind() const {
    return durable_ && backup_.log.history == disk_.log.history && backup_.log.position < disk_.log.position;
}

}  // namespace wipecast::sim
