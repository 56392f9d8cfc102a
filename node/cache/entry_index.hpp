#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/containers/quick_hash.hpp"
#include "lib/os/clock.hpp"
#include "node/cache/shard_lock.hpp"

namespace wipecast::detail {

using CachedValue = std::shared_ptr<const void>;
/// The hash of an entity and a key. A collision only evicts too much, or stores too little.
using PairHash = std::uint64_t;

struct CacheEntry;
using CacheEntries = std::list<CacheEntry>;

/// The members that a hit reads come first, to share a cache line.
struct CacheEntry {
    CacheEntry* next_in_bucket = nullptr;
    std::size_t hash = 0;
    CachedValue value{};
    Instant expires = never;
    std::atomic<bool> used = false;  ///< It has been served since the search for a victim last passed it.
    std::string key{};
    std::vector<PairHash> named{};
    CacheEntries::iterator place{};
};

/// Finds a cache's entries by key. Any thread may `serve`; one at a time may use the other members.
/// Buckets point straight at entries, because std::unordered_map would add two cache misses to a hit.
class EntryIndex {
public:
    /// Null if there is no such entry, or it has expired.
    [[nodiscard]] CachedValue serve(std::string_view key, Instant now, bool count_hit) {
        const std::size_t hash = quick_hash(key);
        Shard& shard = shard_of(hash);
        const ShardLock::Reading reading(shard.lock);
        CacheEntry* entry = shard.find(hash, key);
        if (entry == nullptr || entry->expires <= now) return nullptr;
        if (!entry->used.load(std::memory_order_relaxed)) entry->used.store(true, std::memory_order_relaxed);
        if (count_hit) reading.count();
        return entry->value;
    }

    /// Null if there is none.
    [[nodiscard]] CacheEntry* find(std::string_view key);
    void put(CacheEntry& entry);
    void remove(const CacheEntry& entry);
    void clear();
    [[nodiscard]] std::uint64_t hits() const;

private:
    static constexpr std::size_t shard_count = 16;

    struct Shard {
        ShardLock lock;
        std::vector<CacheEntry*> buckets{nullptr};  ///< A power of two of them.
        std::size_t size = 0;

        CacheEntry*& bucket_of(std::size_t hash) { return buckets[(hash / shard_count) & (buckets.size() - 1)]; }
        CacheEntry* find(std::size_t hash, std::string_view key) {
            CacheEntry* entry = bucket_of(hash);
            while (entry != nullptr && (entry->hash != hash || entry->key != key)) entry = entry->next_in_bucket;
            return entry;
        }
        void link(CacheEntry& entry);
    };

    Shard& shard_of(std::size_t hash) { return shards_[hash % shard_count]; }

    std::array<Shard, shard_count> shards_;
};

}  // namespace wipecast::detail
