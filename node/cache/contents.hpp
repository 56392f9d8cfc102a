#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "node/cache/dependents.hpp"
#include "node/cache/entry.hpp"
#include "node/cache/eviction_policy.hpp"

namespace wipecast::detail {

struct NewEntry {
    std::string_view key;
    KeyHash hash = 0;
    const CachedValue& value;
    std::span<const PairHash> named;
    Instant expires;
    std::uint64_t value_bytes = 0;

    /// All that it takes, as `max_bytes` counts.
    [[nodiscard]] std::uint64_t bytes() const;
};

/// The entries of one shard. It has no lock; the const members may run side by side.
/// A dropped entry is *retired*: it keeps its value until `take_retired`, so that no user's code runs in here.
class Contents {
public:
    explicit Contents(std::uint32_t its_number = 0) : number(its_number), policy_(table_) {}
    Contents(const Contents&) = delete;
    Contents& operator=(const Contents&) = delete;

    /// Has the processor fetch what a hit on this key is likely to need. Were it not in line, g++ would drop the call.
    [[gnu::always_inline]] void prefetch(KeyHash hash) const {
        const Slot slot = table_.entries.first_for(static_cast<std::uint32_t>(hash));
        if (slot == no_slot) return;
        __builtin_prefetch(&table_.entries[slot]);
        // make_shared puts the count of owners just before the value.
        __builtin_prefetch(table_.addresses[slot] - sizeof(std::uint64_t), 1);
    }
    /// The first of the two fetches that `may_hold` needs, or else the second.
    [[gnu::always_inline]] void prefetch_for_drop(KeyHash hash, bool first) const {
        if (first) {
            table_.entries.prefetch_bucket(static_cast<std::uint32_t>(hash));
        } else if (const Slot slot = table_.entries.first_for(static_cast<std::uint32_t>(hash)); slot != no_slot) {
            __builtin_prefetch(&table_.entries[slot]);
        }
    }
    [[nodiscard]] bool may_hold(KeyHash hash) const {
        return table_.entries.find(static_cast<std::uint32_t>(hash)) != no_slot;
    }
    [[nodiscard]] Slot find(std::string_view key, KeyHash hash) const {
        return table_.entries.find(static_cast<std::uint32_t>(hash),
                                   [&](const Entry& entry) { return entry.key.equals(key); });
    }
    [[nodiscard]] Slot find(Slot slot, std::uint64_t generation) const {
        const bool is_held = slot < table_.entries.capacity() && generation != 0;
        return is_held && table_.entries[slot].generation == generation ? slot : no_slot;
    }
    /// Notes a use of what `find` gave. Null if there is nothing, or it may not be served.
    [[nodiscard]] const Entry* use(Slot slot, Instant now) const {
        if (slot == no_slot) return nullptr;
        const Entry& entry = table_.entries[slot];
        if (now >= entry.expires) return nullptr;
        if (dependents_.doomed() > 0 && dependents_.is_doomed(table_.details[slot].first_link)) return nullptr;
        entry.note_use();
        return &entry;
    }
    void add_pairs_of(Slot slot, std::vector<PairHash>& pairs) const {
        dependents_.add_pairs_of(table_.details[slot].first_link, pairs);
    }

    /// The key must be absent. If it throws std::bad_alloc, nothing has changed.
    Slot insert(const NewEntry& entry, std::uint64_t generation);
    /// Drops the entry that the policy picks. There must be one.
    void evict() noexcept;
    void drop(Slot slot) noexcept;
    void drop_key(KeyHash hash) noexcept;
    /// Drops no more than `allowance`, which it lowers; a larger tag is doomed, and left to `drop_doomed`.
    void drop_dependents(PairHash pair, std::size_t& allowance) noexcept;
    void drop_doomed(std::size_t most) noexcept;
    /// Looks only at the front of the policy's queues, and returns when the next of those expires.
    Instant drop_expired(Instant now, std::size_t most) noexcept;
    /// The latest first. If `values` cannot grow, the rest stay.
    void take_retired(std::size_t most, std::vector<CachedValue>& values) noexcept;
    /// Moves the oldest entries, which keep their generations. If it throws std::bad_alloc, each is in one table.
    void move_to(Contents& other, std::size_t most);

    /// More than half of the table's memory is unused, and that is enough to matter.
    [[nodiscard]] bool is_sparse() const;
    [[nodiscard]] Weight weight() const { return policy_.weight(); }
    [[nodiscard]] std::size_t doomed() const { return dependents_.doomed(); }
    [[nodiscard]] bool has_garbage() const { return retired_ != no_slot || doomed() > 0; }

    const std::uint32_t number;              ///< Tells it from the tables that its entries were in before.
    std::unique_ptr<Contents> next_cleared;  ///< Lets a reset put it on a list without allocating.

private:
    void retire(Slot slot) noexcept;

    EntryTable table_;
    Dependents dependents_;
    // Only writers use the rest, so it must not share a cache line with what each hit reads.
    alignas(64) EvictionPolicy policy_;
    Slot retired_ = no_slot;
};

}  // namespace wipecast::detail
