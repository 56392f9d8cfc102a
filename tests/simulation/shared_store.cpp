#include "tests/simulation/shared_store.hpp"

#include <utility>

namespace wipecast::sim {

LeaderLease SharedStore::look() const {
    return {.stamp = std::to_string(changes_), .vacant = vacant_, .term_length = row_.term_length, .term = row_.term};
}

bool SharedStore::take(const std::string& stamp, Holder holder, Millis length) {
    if (stamp != look().stamp) {
        world_->saw(Seen::lost_races);
        return false;
    }
    if (std::exchange(vacant_, false)) world_->saw(Seen::handovers);
    lease_void_ = false;
    row_ = {.holder = holder, .term_length = length, .term = row_.term + 1};
    ++changes_;
    return true;
}

bool SharedStore::renew(Holder holder) {
    if (holder != row_.holder || lease_void_) {
        world_->saw(Seen::refused_renewals);
        return false;
    }
    ++changes_;
    return true;
}

bool SharedStore::release(Holder holder) {
    if (holder != row_.holder || lease_void_) return false;
    row_.holder = {};
    vacant_ = true;
    ++changes_;
    return true;
}

std::optional<RecoveredLog> SharedStore::begin_run(Holder holder, std::uint64_t run, Millis lease, bool new_history) {
    if (run == store_->run()) return store_->committed();  // An earlier try got this far.
    if (holder != row_.holder || run < store_->run()) return std::nullopt;
    return store_->open(run, lease, std::exchange(past_lost_, false) || new_history);
}

bool SharedStore::append(Holder holder, std::uint64_t run, const std::vector<Record>& records,
                         Position first_retained) {
    if (holder != row_.holder || run != store_->run() ||
        (!records.empty() && records.front().position > store_->committed().position + 1)) {
        world_->saw(Seen::refused_appends);
        return false;
    }
    store_->commit(records);
    store_->trim(first_retained);
    return true;
}

void SharedStore::go_down(Duration length, bool restarts) {
    world_->saw(restarts ? Seen::store_restarts : Seen::store_outages);
    world_->log("store", [&] { return (restarts ? "FAULT restarts in " : "FAULT is away for ") + text_of(length); });
    down_until_ = std::max(down_until_, world_->now() + length);
    if (!restarts) return;
    vacant_ = false;
    ++changes_;
}

void SharedStore::back_up() {
    backup_ = row_;
    store_->back_up();
}

void SharedStore::go_back(Duration downtime) {
    world_->saw(Seen::store_rollbacks);
    world_->log("store", [] { return "FAULT goes back in time"; });
    row_ = backup_;
    store_->restore();
    lease_void_ = past_lost_ = true;
    go_down(downtime, true);
}

}  // namespace wipecast::sim
