#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

#include "node/cache/loading.hpp"

namespace wipecast::detail {

/// The places of `max_loads`, given out in order of asking. A blocking load counts only the places that other blocking
/// loads hold, since it may be running on the event loop that the rest need. Every member is safe from any thread.
class Places {
public:
    /// Zero is no limit, and then nothing else here may be called.
    explicit Places(std::size_t limit) : limit_(limit) {}
    [[nodiscard]] bool is_limited() const { return limit_ != 0; }
    [[nodiscard]] std::size_t limit() const { return limit_; }

    /// Clears `needs_place` now, or later and then raises `signal`. Without a signal it goes beyond the limit.
    void ask(Loading& loading, Signal* signal);
    /// Gives up the place, or leaves the queue.
    void release(Loading& loading, Aftermath& aftermath) noexcept;
    /// The loads that `loading` would have to wait for. They may end at any time, so they can only be compared.
    [[nodiscard]] std::vector<const Loading*> ahead_of(const Loading& loading) const;

private:
    struct Lane {
        std::list<Loading*> holders;
        std::list<Loading*> queue;
    };

    Lane& lane_of(const Loading& loading) { return loading.blocking ? blocking_ : async_; }
    [[nodiscard]] bool has_room(const Lane& lane) const {
        return blocking_.holders.size() + (&lane == &async_ ? async_.holders.size() : 0) < limit_;
    }

    std::size_t limit_;
    mutable std::mutex mutex_;
    Lane blocking_;
    Lane async_;
};

}  // namespace wipecast::detail
