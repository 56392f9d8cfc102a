#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>

#include <wipecast/cache.hpp>

#include "lib/os/fork_guard.hpp"
#include "node/cache/cache_core.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {

/// Runs a CacheCore with real threads and the real clock. In a forked child it only calls loaders, and takes no lock.
class CacheDriver {
public:
    CacheDriver(std::shared_ptr<Node> node, std::string_view entity, const CacheOptions& options);
    ~CacheDriver();
    CacheDriver(const CacheDriver&) = delete;
    CacheDriver& operator=(const CacheDriver&) = delete;

    [[nodiscard]] CachedValue get(std::string_view key, UntypedCache::Loader loader) {
        Caller caller{.key = key};
        if (!inherited()) {
            if (CachedValue value = core_.look(caller, BootClock::now())) return value;
        }
        return miss(caller, loader);
    }
    [[nodiscard]] CachedValue peek(std::string_view key);
    Ticket invalidate(std::string_view key);
    [[nodiscard]] bool fresh() const { return !inherited() && core_.fresh(BootClock::now()); }
    [[nodiscard]] CacheStats stats();

    /// For Load. `loading` is null in a forked child.
    void add_dependency(Loading* loading, std::string_view entity, std::string_view key);
    void forbid_storing(Loading* loading);

    [[nodiscard]] bool inherited() const { return fork_.inherited(); }

private:
    using Lock = std::unique_lock<std::mutex>;

    CachedValue miss(Caller& caller, UntypedCache::Loader loader);
    /// False, without waiting, if this thread must not.
    bool await(Lock& lock, const Plan& plan);
    CachedValue run(Lock& lock, const Caller& caller, UntypedCache::Loader loader);
    CachedValue call(UntypedCache::Loader loader, std::string_view key, Loading* loading);
    std::condition_variable& signal_of(const Loading& loading) {
        return load_ended_[loading.began.tick % load_ended_.size()];
    }

    ForkGuard fork_;
    CacheCore core_;
    std::shared_ptr<Node> node_;
    NodeCaches* shared_;
    std::shared_ptr<Registration> registration_;
    std::array<std::condition_variable, 17> load_ended_;  ///< Several, so that a load wakes few but its own waiters.
    std::condition_variable room_made_;
};

}  // namespace wipecast::detail
