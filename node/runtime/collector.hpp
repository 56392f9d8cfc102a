#pragma once

#include <memory>

#include "node/cache/cache_core.hpp"

namespace wipecast::detail {

/// The thread that destroys the values which events have dropped, so that neither a user's destructor nor a million
/// calls of `free` hold up an acknowledgement. It also compacts sparse tables. It exists once the node has had a cache.
/// Safe from any thread.
class Collector {
public:
    Collector();
    ~Collector();
    Collector(const Collector&) = delete;
    Collector& operator=(const Collector&) = delete;

    /// Throws Unavailable if the thread cannot start.
    void add(CacheCore& cache);
    /// On return none of the cache's values is being destroyed, unless this is called from such a destructor.
    void remove(CacheCore& cache) noexcept;
    /// There is something to collect.
    void wake() noexcept;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace wipecast::detail
