#include "node/cache/recent_changes.hpp"

namespace wipecast::detail {

void RecentChanges::add(PairHash pair, Moment moment) {
    latest_[pair] = moment;
    oldest_first_.emplace_back(pair, moment);
    if (oldest_first_.size() <= capacity) return;
    // A pair that has changed again since is still known by its later entry.
    const auto& [oldest, then] = oldest_first_.front();
    if (latest_.at(oldest).tick == then.tick) everything_ = then;
    drop_oldest();
}

void RecentChanges::add_everything(Moment moment) {
    everything_ = moment;
    while (!oldest_first_.empty()) drop_oldest();
}

Moment RecentChanges::last_change(PairHash pair) const {
    const auto found = latest_.find(pair);
    return found == latest_.end() ? everything_ : found->second;
}

void RecentChanges::forget_before(Moment moment) {
    while (!oldest_first_.empty() && oldest_first_.front().second.tick < moment.tick &&
           oldest_first_.front().second.time <= moment.time) {
        drop_oldest();
    }
}

void RecentChanges::drop_oldest() {
    const auto& [pair, moment] = oldest_first_.front();
    if (const auto found = latest_.find(pair); found->second.tick == moment.tick) latest_.erase(found);
    oldest_first_.pop_front();
}

}  // namespace wipecast::detail
