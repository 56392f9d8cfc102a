#include "node/cache/shelf.hpp"

namespace wipecast::detail {

const CacheEntries::iterator* Shelf::find(std::string_view key) {
    // No lock: only our caller changes the map.
    const Key wanted = key_of(key);
    const Map& entries = shard_of(wanted).entries;
    const auto found = entries.find(wanted);
    return found == entries.end() ? nullptr : &found->second;
}

void Shelf::put(CacheEntries::iterator entry) {
    const Key key = key_of(entry->key);
    Shard& shard = shard_of(key);
    const Shard::Guard guard(shard);
    shard.entries.emplace(key, entry);
}

void Shelf::remove(const CacheEntry& entry) {
    const Key key = key_of(entry.key);
    Shard& shard = shard_of(key);
    const Shard::Guard guard(shard);
    shard.entries.erase(key);
}

void Shelf::clear() {
    for (Shard& shard : shards_) {
        if (shard.entries.empty()) continue;
        Map emptied;
        const Shard::Guard guard(shard);
        emptied.swap(shard.entries);
    }
}

std::uint64_t Shelf::hits() const {
    std::uint64_t total = 0;
    for (const Shard& shard : shards_) total += shard.hits.load(std::memory_order_relaxed);
    return total;
}

}  // namespace wipecast::detail
