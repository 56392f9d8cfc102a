#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_map>
#include <vector>

#include "lib/src/clock.hpp"

namespace wipecast::detail {

using CachedValue = std::shared_ptr<const void>;
/// The hash of an entity and a key. A collision only evicts too much, or stores too little.
using PairHash = std::uint64_t;

struct CacheEntry {
    std::string key{};
    CachedValue value{};
    Instant expires = never;
    std::vector<PairHash> named{};
    std::atomic<bool> used = false;  ///< Since the search for a victim last passed it.
};
using CacheEntries = std::list<CacheEntry>;

/// Finds a cache's entries by key. Any thread may `serve`; it locks only the key's shard. One thread at a time may use
/// the other members.
class Shelf {
public:
    /// Null if there is no such entry, or it has expired.
    [[nodiscard]] CachedValue serve(std::string_view key, Instant now, bool count_hit) {
        const Key wanted = key_of(key);
        Shard& shard = shard_of(wanted);
        const Shard::Guard guard(shard);
        const auto found = shard.entries.find(wanted);
        if (found == shard.entries.end() || found->second->expires <= now) return nullptr;
        CacheEntry& entry = *found->second;
        if (!entry.used.load(std::memory_order_relaxed)) entry.used.store(true, std::memory_order_relaxed);
        if (count_hit) shard.hits.store(shard.hits.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
        return entry.value;
    }

    /// Null if there is none.
    [[nodiscard]] const CacheEntries::iterator* find(std::string_view key);
    void put(CacheEntries::iterator entry);
    void remove(const CacheEntry& entry);
    void clear();
    [[nodiscard]] std::uint64_t hits() const;

private:
    struct Key {
        std::size_t hash;
        std::string_view text;
        bool operator==(const Key&) const = default;
    };
    struct KeyHash {
        std::size_t operator()(const Key& key) const noexcept { return key.hash; }
    };
    using Map = std::unordered_map<Key, CacheEntries::iterator, KeyHash>;

    struct alignas(64) Shard {
        /// A spin lock: it is held for one look-up, and a mutex would put the readers of a hot key to sleep.
        class Guard {
        public:
            explicit Guard(Shard& shard) : locked_(&shard.locked) {
                for (int spins = 0; locked_->exchange(true, std::memory_order_acquire);) {
                    while (locked_->load(std::memory_order_relaxed)) {
                        if (++spins > 1000) std::this_thread::sleep_for(std::chrono::microseconds(1));
                    }
                }
            }
            ~Guard() { locked_->store(false, std::memory_order_release); }
            Guard(const Guard&) = delete;
            Guard& operator=(const Guard&) = delete;
            Guard(Guard&&) = delete;
            Guard& operator=(Guard&&) = delete;

        private:
            std::atomic<bool>* locked_;
        };

        std::atomic<bool> locked = false;
        std::atomic<std::uint64_t> hits = 0;
        Map entries;
    };

    static constexpr unsigned shard_bits = 6;
    static Key key_of(std::string_view text) { return {std::hash<std::string_view>{}(text), text}; }
    Shard& shard_of(const Key& key) { return shards_[key.hash % shards_.size()]; }

    std::array<Shard, std::size_t{1} << shard_bits> shards_;
};

}  // namespace wipecast::detail
