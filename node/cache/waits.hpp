#pragma once

#include <set>
#include <thread>
#include <unordered_map>

#include "node/cache/cache_core.hpp"

namespace wipecast::detail {

/// Which thread runs each load and what each waits for, so that loaders which need each other do not deadlock.
class Waits {
public:
    /// A wait for one load to end; or, if `loading` is null, for any of the cache's.
    struct Wait {
        const CacheCore* cache = nullptr;
        const Loading* loading = nullptr;
    };

    // Each of these speaks of the calling thread.
    void runs(const Loading& loading) { runners_.emplace(&loading, std::this_thread::get_id()); }
    void has_run(const Loading& loading) { runners_.erase(&loading); }
    void waits(Wait wait) { waits_[std::this_thread::get_id()] = wait; }
    void has_waited() { waits_.erase(std::this_thread::get_id()); }
    [[nodiscard]] bool could_end(Wait wait) const;

private:
    [[nodiscard]] bool could_end(Wait wait, std::set<std::thread::id>& stuck) const;

    std::unordered_map<const Loading*, std::thread::id> runners_;
    std::unordered_map<std::thread::id, Wait> waits_;
};

}  // namespace wipecast::detail
