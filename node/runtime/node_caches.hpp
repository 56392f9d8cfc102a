#pragma once

#include <atomic>
#include <string_view>
#include <vector>

#include "lib/os/random.hpp"
#include "node/cache/cache_group.hpp"
#include "node/runtime/collector.hpp"

namespace wipecast::detail {

/// What the caches of one node share. Safe from any thread that does not hold the NodeLock.
struct NodeCaches {
    CacheGroup group{random_id()};
    Collector collector;
    std::atomic<std::size_t> count = 0;  ///< Lets a node without caches skip the rest.

    /// Brief, and runs none of the user's code.
    void evict(const Job& job) noexcept {
        if (count > 0 && group.evict(job, BootClock::now())) collector.wake();
    }
    /// For an event of this node's own. It destroys the key's values, so it is for the user's threads only.
    void evict(std::string_view entity, PackedEvent event) noexcept {
        std::vector<CachedValue> dropped;
        if (count > 0 && group.evict(entity, event, BootClock::now(), dropped)) collector.wake();
    }
};

}  // namespace wipecast::detail
