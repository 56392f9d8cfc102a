#include "node/cache/recent_changes.hpp"

#include <algorithm>
#include <mutex>
#include <new>

namespace wipecast::detail {

namespace {

Moment later_of(Moment left, Moment right) {
    return {std::max(left.epoch, right.epoch), std::max(left.time, right.time)};
}

}  // namespace

Moment RecentChanges::last_change(PairHash own, std::span<const PairHash> named) const {
    const std::lock_guard lock(mutex_);
    const bool is_evicting = epoch_.load() % 2 == 1;
    const auto last_change_of = [&](PairHash pair) {
        if (is_evicting && (evicting_.empty() || std::ranges::find(evicting_, pair) != evicting_.end())) {
            return last_moment;
        }
        const auto found = latest_.find(pair);
        return found == latest_.end() ? everything_ : found->second;
    };
    Moment last = later_of(everything_, last_change_of(own));
    for (const PairHash pair : named) last = later_of(last, last_change_of(pair));
    return last;
}

void RecentChanges::begin_eviction(std::span<const PairHash> pairs) noexcept {
    const std::lock_guard lock(mutex_);
    evicting_ = pairs;
    ++epoch_;
}

void RecentChanges::end_eviction(Instant now, const std::function<Moment()>& oldest_load) noexcept {
    const std::lock_guard lock(mutex_);
    const Moment ended{++epoch_, now};
    // A load that this does not see reads the epoch after us.
    const Moment oldest = oldest_load();
    const auto is_needed = [&](Moment change) {
        return change.epoch > oldest.epoch ||
               (replica_lag_ > Duration::zero() && std::min(oldest.time, now) - change.time < replica_lag_);
    };
    // A few at a time, since the lock is held.
    for (int most = 1024; most > 0 && !oldest_first_.empty() && !is_needed(oldest_first_.front().second); --most) {
        drop_oldest();
    }
    if (!is_needed(ended)) return;
    try {
        for (const PairHash pair : evicting_) add(pair, ended);
        if (!evicting_.empty()) return;
    } catch (const std::bad_alloc&) {  // What cannot be recorded counts as everything.
    }
    everything_ = later_of(everything_, ended);
}

void RecentChanges::add(PairHash pair, Moment moment) {
    oldest_first_.emplace_back(pair, moment);
    latest_[pair] = moment;
    if (oldest_first_.size() <= capacity) return;
    // A pair that has changed again since is still known by its later entry.
    const auto& [oldest, then] = oldest_first_.front();
    if (const auto found = latest_.find(oldest); found != latest_.end() && found->second.epoch == then.epoch) {
        everything_ = later_of(everything_, then);
    }
    drop_oldest();
}

void RecentChanges::drop_oldest() noexcept {
    const auto& [pair, moment] = oldest_first_.front();
    if (const auto found = latest_.find(pair); found != latest_.end() && found->second.epoch == moment.epoch) {
        latest_.erase(found);
    }
    oldest_first_.pop_front();
}

}  // namespace wipecast::detail
