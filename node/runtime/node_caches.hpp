#pragma once

#include <atomic>
#include <mutex>

#include "node/cache/cache_group.hpp"
#include "node/cache/waits.hpp"

namespace wipecast::detail {

/// What the caches of one node share. A hit needs none of it.
struct NodeCaches {
    /// Guards the rest, and every CacheCore. Never held with the NodeLock, or while a user's code runs.
    std::mutex mutex;
    CacheGroup group;
    Waits waits;
    std::atomic<std::size_t> count = 0;  ///< Lets a node without caches skip the lock.

    /// Takes what CacheGroup::evict does.
    template <typename... What>
    void evict(const What&... what) {
        if (count == 0) return;
        CacheEntries dropped;
        const std::lock_guard lock(mutex);
        group.evict(what..., BootClock::now(), dropped);
    }
};

}  // namespace wipecast::detail
