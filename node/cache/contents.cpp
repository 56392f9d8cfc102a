#include "node/cache/contents.hpp"

#include <iterator>
#include <utility>

namespace wipecast::detail {

void Contents::store(std::string_view key, CachedValue value, std::vector<PairHash> named, Instant expires, Instant now,
                     CacheEntries& dropped) {
    drop_key(key, dropped);
    make_room(now, dropped);
    CacheEntry& entry = entries_.emplace_back();
    entry.key = key;
    entry.value = std::move(value);
    entry.expires = expires;
    entry.named = std::move(named);
    for (const PairHash pair : entry.named) dependents_[pair].insert(&entry);
    entry.place = std::prev(entries_.end());
    index_.put(entry);
}

void Contents::make_room(Instant now, CacheEntries& dropped) {
    while (!entries_.empty() && entries_.front().expires <= now) drop(entries_.begin(), dropped);
    // Second chance: an entry that was used since we last passed it goes to the back, but only once in a search.
    for (std::size_t spared = 0; max_entries_ > 0 && entries_.size() >= max_entries_;) {
        if (entries_.front().used.exchange(false, std::memory_order_relaxed) && spared++ < max_entries_) {
            entries_.splice(entries_.end(), entries_, entries_.begin());
        } else {
            drop(entries_.begin(), dropped);
        }
    }
}

void Contents::drop_key(std::string_view key, CacheEntries& dropped) {
    if (entries_.empty()) return;
    if (const CacheEntry* entry = index_.find(key)) drop(entry->place, dropped);
}

void Contents::drop_dependents(PairHash pair, CacheEntries& dropped) {
    const auto dependents = dependents_.extract(pair);
    if (dependents.empty()) return;
    for (const CacheEntry* entry : dependents.mapped()) drop_key(entry->key, dropped);
}

void Contents::drop_all(CacheEntries& dropped) {
    index_.clear();
    dependents_.clear();
    evictions_ += entries_.size();
    dropped.splice(dropped.end(), entries_);
}

void Contents::drop(CacheEntries::iterator entry, CacheEntries& dropped) {
    index_.remove(*entry);
    for (const PairHash pair : entry->named) {
        const auto found = dependents_.find(pair);
        if (found == dependents_.end()) continue;
        found->second.erase(&*entry);
        if (found->second.empty()) dependents_.erase(found);
    }
    ++evictions_;
    dropped.splice(dropped.end(), entries_, entry);
}

}  // namespace wipecast::detail
