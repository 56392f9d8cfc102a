#include "node/cache/load_table.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace wipecast::detail {

namespace {

bool may_take(const Read& read, const Loading& loading) {
    // The loader of a single key may never return null, and its caller may count on that.
    if (loading.omitted && !read.caller->is_batch) return false;
    return loading.tick > read.arrived || (read.fresh && !loading.terms().overlapped);
}

}  // namespace

void LoadTable::Locked::arrive(Read& read) {
    read.arrived = ++shard_->ticks;
    std::atomic<std::uint64_t>& count = read.fresh ? shard_->misses : shard_->bypasses;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

Loading* LoadTable::Locked::newest(const Read& read, const std::function<bool(const Loading&)>& suits) const {
    Loading* found = nullptr;
    for (auto [each, end] = shard_->by_hash.equal_range(read.hash); each != end; ++each) {
        Loading& loading = *each->second;
        if (loading.key == read.key && (found == nullptr || loading.tick > found->tick) && suits(loading)) {
            found = &loading;
        }
    }
    return found;
}

void LoadTable::Locked::join(Read& read, Loading& loading) {
    read.among_waiters = loading.waiters.insert(loading.waiters.end(), &read);
    read.awaited = loading.shared_from_this();
    read.is_waiting = true;
    ++read.caller->unanswered;
}

void LoadTable::Locked::leave(Read& read) noexcept {
    if (!std::exchange(read.is_waiting, false)) return;
    read.awaited->waiters.erase(read.among_waiters);
    --read.caller->unanswered;
}

void LoadTable::Locked::add(Loading& loading, Instant now) {
    std::list<Loading*> place{&loading};
    shard_->by_hash.emplace(loading.hash, &loading);
    loading.in_table = place.begin();
    loading.registered = {table_->changes_->epoch(), now};
    if (shard_->oldest_first.empty()) {
        shard_->oldest_time.store(now, std::memory_order_relaxed);
        // Either an eviction sees this and is recorded, or `begin` sees that it has ended.
        shard_->oldest_epoch.store(loading.registered.epoch);
    }
    shard_->oldest_first.splice(shard_->oldest_first.end(), place);
    begin(loading, now);
}

void LoadTable::Locked::begin(Loading& loading, Instant now) noexcept {
    loading.began = {table_->changes_->epoch(), now};
    loading.tick = ++shard_->ticks;
}

void LoadTable::Locked::remove(Loading& loading, bool has_outcome, Aftermath& aftermath) noexcept {
    for (auto [each, end] = shard_->by_hash.equal_range(loading.hash); each != end;) {
        Loading& other = *each->second;
        for (auto next = other.waiters.begin(); next != other.waiters.end();) {
            Read& read = **next++;
            const bool answers = has_outcome && other.key == loading.key && may_take(read, loading);
            if (answers || &other == &loading) wake(read, answers ? &loading : nullptr, aftermath);
        }
        each = &other == &loading ? shard_->by_hash.erase(each) : std::next(each);
    }
    shard_->oldest_first.erase(loading.in_table);
    const Moment oldest = shard_->oldest_first.empty() ? last_moment : shard_->oldest_first.front()->registered;
    shard_->oldest_time.store(oldest.time, std::memory_order_relaxed);
    shard_->oldest_epoch.store(oldest.epoch, std::memory_order_release);
}

void LoadTable::Locked::wake(Read& read, Loading* answer, Aftermath& aftermath) noexcept {
    leave(read);
    if (answer != nullptr) read.answer = answer->weak_from_this().lock();
    // A batch sleeps until it has all its answers, or something to do.
    if (answer == nullptr || read.caller->unanswered == 0) read.caller->signal.raise(aftermath);
}

Moment LoadTable::oldest() const {
    Moment oldest = last_moment;
    for (const Shard& shard : shards_) {
        oldest.epoch = std::min(oldest.epoch, shard.oldest_epoch.load());
        oldest.time = std::min(oldest.time, shard.oldest_time.load(std::memory_order_relaxed));
    }
    return oldest;
}

std::uint64_t LoadTable::misses() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards_) total += shard.misses.load(std::memory_order_relaxed);
    return total;
}

std::uint64_t LoadTable::bypasses() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards_) total += shard.bypasses.load(std::memory_order_relaxed);
    return total;
}

}  // namespace wipecast::detail
