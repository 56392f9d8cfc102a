#include "node/cache/entry_index.hpp"

#include <mutex>
#include <utility>

namespace wipecast::detail {

void EntryIndex::Shard::link(CacheEntry& entry) { entry.next_in_bucket = std::exchange(bucket_of(entry.hash), &entry); }

CacheEntry* EntryIndex::find(std::string_view key) {
    // No lock: only our caller changes the shard.
    const std::size_t hash = quick_hash(key);
    return shard_of(hash).find(hash, key);
}

void EntryIndex::put(CacheEntry& entry) {
    entry.hash = quick_hash(entry.key);
    Shard& shard = shard_of(entry.hash);
    std::vector<CacheEntry*> other_buckets(2 * shard.size >= shard.buckets.size() ? 2 * shard.buckets.size() : 0);
    const std::lock_guard lock(shard.lock);
    if (!other_buckets.empty()) shard.buckets.swap(other_buckets);
    for (CacheEntry* moved : other_buckets) {
        while (moved != nullptr) shard.link(*std::exchange(moved, moved->next_in_bucket));
    }
    shard.link(entry);
    ++shard.size;
}

void EntryIndex::remove(const CacheEntry& entry) {
    Shard& shard = shard_of(entry.hash);
    CacheEntry** link = &shard.bucket_of(entry.hash);
    while (*link != &entry) link = &(*link)->next_in_bucket;
    const std::lock_guard lock(shard.lock);
    *link = entry.next_in_bucket;
    --shard.size;
}

void EntryIndex::clear() {
    for (Shard& shard : shards_) {
        if (std::exchange(shard.size, 0) == 0) continue;
        std::vector<CacheEntry*> other_buckets{nullptr};
        const std::lock_guard lock(shard.lock);
        shard.buckets.swap(other_buckets);
    }
}

std::uint64_t EntryIndex::hits() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards_) total += shard.lock.count();
    return total;
}

}  // namespace wipecast::detail
