#include "tests/simulation/store.hpp"

namespace wipecast::sim {

RecoveredLog Store::open(std::uint64_t run, Millis lease, bool new_history) {
    uncommitted_.clear();
    if (!durable_ || new_history || histories_ == 0) {
        if (histories_ > 0) world_->saw(Seen::new_histories);
        disk_.log = {.history = ++histories_};
    } else {
        world_->saw(Seen::recovered_logs);
        disk_.log.runs.push_back({.run = disk_.run, .end = disk_.log.position});
    }
    disk_.run = run;
    if (durable_) disk_.log.earlier_lease = longest_lease_;
    longest_lease_ = std::max(longest_lease_, lease);
    return disk_.log;
}

std::vector<Record> Store::commit(std::size_t count) {
    std::vector<Record> records;
    for (; records.size() < count; uncommitted_.pop_front()) {
        const Record& record = records.emplace_back(std::move(uncommitted_.front()));
        disk_.log.position = record.position;
        disk_.log.heads[record.batch.entity] = record.batch.last();
        disk_.log.records.push_back(record);
    }
    return records;
}

void Store::trim(Position first_retained) {
    const auto is_trimmed = [&](const Record& record) { return record.position < first_retained; };
    world_->saw(Seen::trimmed_records, std::erase_if(disk_.log.records, is_trimmed));
}

void Store::crash() {
    if (durable_) world_->saw(Seen::uncommitted_kept, commit(world_->random().below(uncommitted_.size() + 1)).size());
    world_->saw(Seen::uncommitted_lost, uncommitted_.size());
    uncommitted_.clear();
}

bool Store::restore() {
    if (!durable_ || backup_.log.history != disk_.log.history || backup_.log.position >= disk_.log.position) {
        return false;
    }
    disk_ = backup_;
    return true;
}

}  // namespace wipecast::sim
