#pragma once

#include <atomic>
#include <memory>

#include "lib/os/fork_guard.hpp"

namespace wipecast::detail {

/// The process's one T. It is never destroyed, since any destructor may use it. A forked child gets its own, because a
/// thread of the parent may have held a lock in it.
template <typename T>
T& per_process() {
    struct Held {
        ForkGuard fork;
        const Held* parents = nullptr;  ///< Keeps what a child inherited reachable, for a leak checker.
        T object;
    };
    static std::atomic<Held*> current = nullptr;
    Held* seen = current.load();
    if (seen != nullptr && !seen->fork.inherited()) return seen->object;
    auto made = std::make_unique<Held>();
    made->parents = seen;
    return (current.compare_exchange_strong(seen, made.get()) ? made.release() : seen)->object;
}

}  // namespace wipecast::detail
