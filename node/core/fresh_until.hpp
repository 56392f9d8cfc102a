#pragma once

#include <atomic>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// Until when the node is fresh for one entity, the built-in ones included. Any thread may read it, without a lock.
/// The core lowers it before it gives up a grant, and raises it only after the events are applied.
class FreshUntil {
public:
    [[nodiscard]] Instant get() const { return until_.load(std::memory_order_acquire); }
    void set(Instant until) { until_.store(until); }

private:
    std::atomic<Instant> until_{long_ago};
};

}  // namespace wipecast::detail
