#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include <wipecast/cache.hpp>

#include "lib/os/quick_clock.hpp"
#include "node/cache/cache_core.hpp"
#include "node/runtime/loader_frame.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {

/// Gives a CacheCore its subscriptions and the real clock. In a forked child it only calls loaders, and takes no lock.
class CacheDriver {
public:
    CacheDriver(std::shared_ptr<Node> node, std::string_view entity, const CacheOptions& options);
    /// A forked child never destroys it, since a thread of the parent may have been halfway through a change.
    [[nodiscard]] static std::shared_ptr<CacheDriver> make(std::shared_ptr<Node> node, std::string_view entity,
                                                           const CacheOptions& options);
    CacheDriver(const CacheDriver&) = delete;
    CacheDriver& operator=(const CacheDriver&) = delete;

    /// Subscribes, and perhaps waits for the barrier. If it throws, the cache is closed.
    void open(bool wait);
    /// Unsubscribes, and destroys the values. Lookups that are under way can still end.
    void close() noexcept;

    /// The whole of most hits. If it is null, begin a lookup, which looks again by the exact time.
    [[nodiscard]] CachedValue hit(std::string_view key, const Load* parent) {
        if (parent != nullptr || LoaderFrame::any() || inherited()) return nullptr;
        if (core_.verifier().is_on() && is_to_verify()) [[unlikely]]
            return nullptr;
        return core_.hit(key, [] { return QuickClock::upper_bound(); }, true);
    }
    /// The same for a caller that has kept the value.
    [[nodiscard]] bool touch(Handle handle, bool is_peek) {
        if (inherited()) return false;
        if (!is_peek && core_.verifier().is_on() && is_to_verify()) [[unlikely]]
            return false;
        return core_.touch(handle, QuickClock::upper_bound(), !is_peek);
    }
    [[nodiscard]] CachedValue peek(std::string_view key, Load* parent, Handle* handle = nullptr);
    void verify(double share, Verifier::Equal equal);
    /// A number for a lookup, or the one by which this thread's last `hit` chose to leave its key to a lookup.
    [[nodiscard]] std::uint64_t draw();
    Ticket invalidate(std::string_view key);
    [[nodiscard]] bool fresh() const { return !inherited() && core_.fresh(BootClock::now()); }
    [[nodiscard]] CacheStats stats() { return inherited() ? CacheStats{} : core_.stats(); }

    /// Call it after a store, which may have pushed out most of a table.
    void compact_if_sparse() {
        if (!inherited() && core_.take_sparse()) node_->caches().collector.wake();
    }
    [[nodiscard]] CacheCore& core() { return core_; }
    /// Whether a blocking read on this thread may wait for another's load.
    [[nodiscard]] bool may_wait() const;
    [[nodiscard]] bool inherited() const { return core_.fork_guard().inherited(); }

private:
    [[nodiscard]] [[gnu::noinline]] bool is_to_verify();

    std::shared_ptr<Node> node_;
    std::shared_ptr<Registration> registration_;
    bool counted_ = false;
    CacheCore core_;
};

}  // namespace wipecast::detail
