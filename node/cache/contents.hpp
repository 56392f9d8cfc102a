#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "node/cache/entry_index.hpp"

namespace wipecast::detail {

/// A cache's entries: what each depends on, and which goes when there are too many.
/// Dropped entries move to `dropped`, so that whoever holds a lock can destroy the user's values after releasing it.
class Contents {
public:
    explicit Contents(std::size_t max_entries) : max_entries_(max_entries) {}

    [[nodiscard]] EntryIndex& index() { return index_; }
    void store(std::string_view key, CachedValue value, std::vector<PairHash> named, Instant expires, Instant now,
               CacheEntries& dropped);
    void drop_key(std::string_view key, CacheEntries& dropped);
    void drop_dependents(PairHash pair, CacheEntries& dropped);
    void drop_all(CacheEntries& dropped);

    [[nodiscard]] bool has_dependents() const { return !dependents_.empty(); }
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    [[nodiscard]] std::uint64_t evictions() const { return evictions_; }

private:
    void drop(CacheEntries::iterator entry, CacheEntries& dropped);
    void make_room(Instant now, CacheEntries& dropped);

    std::size_t max_entries_;
    CacheEntries entries_;  ///< The next candidate for eviction first.
    EntryIndex index_;
    std::unordered_map<PairHash, std::unordered_set<const CacheEntry*>> dependents_;
    std::uint64_t evictions_ = 0;
};

}  // namespace wipecast::detail
