#pragma once

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <wipecast/cache.hpp>

#include "node/cache/cache_core.hpp"
#include "node/runtime/loader_frame.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {

/// Gives a CacheCore its subscriptions and the real clock. In a forked child it only calls loaders, and takes no lock.
class CacheDriver {
public:
    CacheDriver(std::shared_ptr<Node> node, std::string_view entity, const CacheOptions& options);
    CacheDriver(const CacheDriver&) = delete;
    CacheDriver& operator=(const CacheDriver&) = delete;

    /// Subscribes, and perhaps waits for the barrier.
    void open(bool wait);
    /// Unsubscribes, and destroys the values. Lookups that are under way can still end.
    void close() noexcept;

    /// The whole of a hit that is nested in no load. If it is null, `missed` says what to tell the lookup.
    struct Missed {
        Instant when{};
        bool looked = false;
        bool fresh = false;
    };
    [[nodiscard]] CachedValue hit(std::string_view key, const Load* parent, Missed& missed) {
        const auto clock = [&] { return missed.when = BootClock::now(); };
        missed.looked = parent == nullptr && !LoaderFrame::any() && !inherited();
        if (missed.looked) return core_.look(key, clock, true, missed.fresh);
        clock();
        return nullptr;
    }
    [[nodiscard]] CachedValue peek(std::string_view key, Load* parent);
    Ticket invalidate(std::string_view key);
    [[nodiscard]] bool fresh() const { return !inherited() && core_.fresh(BootClock::now()); }
    [[nodiscard]] CacheStats stats() { return inherited() ? CacheStats{} : core_.stats(); }

    [[nodiscard]] CacheCore& core() { return core_; }
    /// Whether a blocking read on this thread may wait for another's load.
    [[nodiscard]] bool may_wait() const;
    [[nodiscard]] bool inherited() const { return core_.fork_guard().inherited(); }

private:
    std::shared_ptr<Node> node_;
    std::shared_ptr<Registration> registration_;
    bool counted_ = false;
    CacheCore core_;
};

}  // namespace wipecast::detail
