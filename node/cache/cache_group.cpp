#include "node/cache/cache_group.hpp"

#include <array>
#include <map>
#include <new>
#include <string>
#include <utility>

namespace wipecast::detail {

void CacheGroup::add(CacheCore& cache, Instant now) {
    const std::lock_guard lock(mutex_);
    all_.push_back(&cache);
    for (const std::string& entity : cache.entities()) by_entity_[entity].push_back(&cache);
    // A replica may lack writes that were announced before we listened.
    cache.begin_eviction({});
    cache.end_eviction(now);
}

void CacheGroup::remove(CacheCore& cache, Instant now) noexcept {
    const std::lock_guard lock(mutex_);
    std::erase(all_, &cache);
    for (const std::string& entity : cache.entities()) {
        const auto found = by_entity_.find(entity);
        if (found == by_entity_.end()) continue;
        std::erase(found->second, &cache);
        if (found->second.empty()) by_entity_.erase(found);
    }
    cache.close();
    evict(std::array{&cache}, 0, {}, now, nullptr);
}

CacheGroup::Hearers CacheGroup::hearers_of(std::string_view entity) const {
    if (is_built_in(entity)) return all_;
    const auto found = by_entity_.find(entity);
    return found == by_entity_.end() ? Hearers() : Hearers(found->second);
}

bool CacheGroup::evict(Hearers hearers, KeyHash entity, std::span<const PairHash> pairs, Instant now,
                       std::vector<CachedValue>* dropped) noexcept {
    bool left_garbage = false;
    const auto in_each = [&](const auto& step) {
        for (CacheCore* cache : hearers) {
            step(*cache);
            if (between_steps_) between_steps_();
        }
    };
    in_each([&](CacheCore& cache) { cache.begin_eviction(pairs); });
    in_each([&](CacheCore& cache) { left_garbage = cache.drop(entity, pairs, dropped) || left_garbage; });
    in_each([&](CacheCore& cache) { cache.end_eviction(now); });
    return left_garbage;
}

bool CacheGroup::evict(std::string_view entity, PackedEvent event, Instant now,
                       std::vector<CachedValue>& dropped) noexcept {
    const KeyHash entity_hash = hash(entity);
    const PairHash pair = pair_of(entity_hash, hash(event.key));
    const std::size_t count = event.is_reset() || is_built_in(entity) ? 0 : 1;
    const std::lock_guard lock(mutex_);
    return evict(hearers_of(entity), entity_hash, {&pair, count}, now, &dropped);
}

bool CacheGroup::evict(const Job& job, Instant now) noexcept {
    // On a second try only listeners are left to call.
    if (!job.only.empty()) return false;
    try {
        if (!job.reset && !is_built_in(job.entity)) return evict_events(job, now);
    } catch (const std::bad_alloc&) {  // To drop everything takes no memory.
    }
    const std::lock_guard lock(mutex_);
    return evict(hearers_of(job.entity), 0, {}, now, nullptr);
}

bool CacheGroup::evict_events(const Job& job, Instant now) {
    const KeyHash entity = hash(job.entity);
    bool left_garbage = false;
    // A slice at a time, which shares the cost of the locks and holds none for long.
    std::array<PairHash, 64> pairs{};
    auto following = job.following.begin();
    for (BlockReader reader(*job.batch.block, job.from - job.batch.first); !reader.done();) {
        const std::lock_guard lock(mutex_);
        const Hearers hearers = hearers_of(job.entity);
        if (hearers.empty()) break;
        std::size_t count = 0;
        bool has_reset = false;
        while (count < pairs.size() && !reader.done()) {
            const PackedEvent event = reader.next();
            has_reset = has_reset || event.is_reset();
            pairs[count++] = pair_of(entity, hash(event.key));
            if (reader.done() && following != job.following.end()) reader.restart(**following++);
        }
        left_garbage = evict(hearers, entity, {pairs.data(), has_reset ? 0 : count}, now, nullptr) || left_garbage;
    }
    return left_garbage;
}

std::vector<UnannouncedWrite> CacheGroup::evict_unannounced(Grace grace, Instant now) {
    std::vector<UnannouncedWrite> writes;
    const std::lock_guard lock(mutex_);
    for (CacheCore* cache : all_) {
        const std::string& entity = cache->entities().front();
        for (std::string& key : cache->take_unannounced(grace, now)) {
            const PairHash stale = cache->pair_of_own(hash(key));
            evict(hearers_of(entity), hash(entity), {&stale, 1}, now, nullptr);
            writes.push_back({.entity = entity, .key = std::move(key)});
        }
    }
    return writes;
}

std::vector<CacheStatus> CacheGroup::counters() {
    std::map<std::string_view, CacheStatus> sums;
    const std::lock_guard lock(mutex_);
    for (CacheCore* cache : all_) {
        const CacheStats stats = cache->stats(Storage::Tally::by_shard);
        CacheStatus& sum = sums[cache->entities().front()];
        sum.hits += stats.hits;
        sum.misses += stats.misses;
        sum.bypasses += stats.bypasses;
        sum.evictions += stats.evictions;
        sum.entries += stats.entries;
        sum.bytes += stats.bytes;
        sum.verified += stats.verified;
        sum.unannounced += stats.unannounced;
    }
    std::vector<CacheStatus> counters;
    counters.reserve(sums.size());
    for (const auto& [entity, sum] : sums) counters.emplace_back(sum).entity = entity;
    return counters;
}

}  // namespace wipecast::detail
