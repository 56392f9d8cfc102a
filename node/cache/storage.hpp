#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "node/cache/budget.hpp"
#include "node/cache/contents.hpp"
#include "node/cache/shard_lock.hpp"

namespace wipecast::detail {

/// Names one entry until it is dropped or moved, and never another: of any cache, also after a fork. An entry that is
/// moved keeps its generation. Both numbers fit a double, which is all that JavaScript has.
struct Handle {
    std::uint64_t slot = 0;
    std::uint64_t generation = 0;  ///< 0 if nothing is named.
};

/// What an entry gives to a load that reads it.
struct Provenance {
    bool wants_named = false;
    std::vector<PairHash> named{};
    Instant expires = never;
    Handle handle{};
};

/// What the caller is to destroy, once it holds no lock.
struct Garbage {
    std::vector<CachedValue> values;
    std::unique_ptr<Contents> cleared;
};

/// A cache's entries, in shards with a lock each and one budget. Every member is safe from any thread, holds a lock
/// only briefly, and runs none of the user's code.
class Storage {
public:
    struct Totals {
        std::uint64_t hits = 0;
        std::uint64_t evictions = 0;
        Weight held{};
    };

    enum class Tally : std::uint8_t {
        at_once,   ///< It holds up every read for a moment.
        by_shard,  ///< It holds up none, but room that moves from one shard to another may be counted twice.
    };

    /// Zero is no limit.
    explicit Storage(Weight limits);

    /// Finds nothing from `serve_until` on. It calls `clock` once, while the entry is on its way from memory, since
    /// each of those takes about as long as the rest of a hit. It misses an entry that is waiting to be moved.
    template <typename Clock>
    [[nodiscard]] CachedValue find(std::string_view key, KeyHash hash, const Clock& clock, Instant serve_until,
                                   bool count_hit) {
        Shard& shard = shard_of(hash);
        const ShardLock::Reading reading(shard.lock);
        const Contents* const contents = shard.contents.get();
        if (contents != nullptr) contents->prefetch(hash);
        const Instant now = clock();
        if (contents == nullptr || now >= serve_until) return nullptr;
        const Entry* entry = contents->use(contents->find(key, hash), now);
        if (entry == nullptr) return nullptr;
        if (count_hit) reading.count();
        return entry->value;
    }
    [[nodiscard]] CachedValue find(std::string_view key, KeyHash hash, Instant now, bool count_hit,
                                   Provenance& provenance);
    /// Whether that very entry could still be served.
    [[nodiscard]] bool holds(std::string_view key, KeyHash hash, std::uint64_t generation, Instant now);
    /// A hit, for a caller that keeps the value itself. False if the entry may no longer be served.
    [[nodiscard]] bool touch(Handle handle, Instant now, bool count_hit) {
        Shard& shard = shards_[handle.slot & shard_mask_];
        const ShardLock::Reading reading(shard.lock);
        const auto slot = static_cast<Slot>(handle.slot / max_shards);
        const auto serves = [&](const std::unique_ptr<Contents>& table) {
            return table && table->number == handle.slot >> table_shift &&
                   table->use(table->find(slot, handle.generation), now) != nullptr;
        };
        if (!serves(shard.contents) && !serves(shard.draining)) return false;
        if (count_hit) reading.count();
        return true;
    }

    /// Stores it if there is memory, and if `is_current` says so under the lock that a drop of it would take.
    Handle store(const NewEntry& entry, const std::function<bool()>& is_current, Instant now,
                 std::vector<CachedValue>& dropped) noexcept;

    /// Lets the processor fetch what dropping these keys needs side by side, and not one after the other.
    void prefetch_for_drops(std::span<const KeyHash> hashes) noexcept;
    // Each of these three says whether it left something to `collect`.
    /// The values go to `dropped`, unless that is null.
    bool drop_key(KeyHash hash, std::vector<CachedValue>* dropped) noexcept;
    bool drop_dependents(std::span<const PairHash> pairs) noexcept;
    bool drop_all() noexcept;

    /// Whether a change since the last call has left a table mostly empty, which is work for `collect`.
    [[nodiscard]] bool take_sparse() { return sparse_.load(std::memory_order_relaxed) && sparse_.exchange(false); }
    /// Takes a little of what was dropped, or moves a few entries out of a sparse table. False if there was nothing.
    bool collect(Garbage& garbage) noexcept;
    [[nodiscard]] Totals totals(Tally tally = Tally::at_once);

private:
    static constexpr std::size_t max_shards = 16;
    /// A handle's `slot` has the shard and the slot in this many bits, and the table's number above them.
    static constexpr int table_shift = 36;
    static constexpr std::uint32_t table_numbers = 1U << (53 - table_shift);

    struct Shard {
        ~Shard();
        template <typename Use>
        void for_each_table(const Use& use) const {
            if (draining) use(*draining);
            if (contents) use(*contents);
        }
        [[nodiscard]] Weight weight() const;
        [[nodiscard]] std::size_t doomed() const;
        [[nodiscard]] bool has_garbage() const;
        /// Drops the entry that is least wanted. There must be one.
        void evict() const noexcept;
        /// Takes a step towards a table that is no larger than its entries need.
        void compact(Garbage& garbage) noexcept;
        /// Higher than its earlier ones, and given by no other shard of the process.
        [[nodiscard]] std::uint64_t next_generation() noexcept;

        ShardLock lock;
        std::unique_ptr<Contents> contents;  ///< Null until the first store, also after a reset.
        std::unique_ptr<Contents> draining;  ///< A sparse table, whose entries are being moved to `contents`.
        std::unique_ptr<Contents> cleared;
        std::uint64_t generation = 0;  ///< The last that it gave.
        std::uint64_t evictions = 0;
        std::atomic<double> share = 0;  ///< Of the budget.
        std::atomic<bool> has_dependents = false;
    };
    class Change;

    Shard& shard_of(KeyHash hash) { return shards_[(hash >> 60) & shard_mask_]; }
    [[nodiscard]] Handle handle_of(const Shard& shard, const Contents& table, Slot slot,
                                   std::uint64_t generation) const;
    bool make_room(Change& change, Weight& room, Weight needed, double least_share);
    bool make_room_elsewhere(Weight& room, Weight needed, std::vector<CachedValue>& dropped);
    void drop_expired(Instant now, std::vector<CachedValue>& dropped);
    void expect_expiry(Instant when);

    std::vector<Shard> shards_;
    std::size_t shard_mask_;
    alignas(64) Budget budget_;
    std::atomic<Instant> next_expiry_ = never;  ///< When a store should next look through all the shards.
    std::atomic<std::size_t> next_to_collect_ = 0;
    std::atomic<bool> sparse_ = false;
};

}  // namespace wipecast::detail
