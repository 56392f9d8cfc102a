#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/broadcaster.hpp>

namespace wipecast {

namespace detail {
class CacheDriver;
struct Loading;
}  // namespace detail

/// In each number or time, zero turns the option off.
struct CacheOptions {
    /// Other entities that loaders may name in `Load::depends_on`. The cache is fresh only if they are, and a reset of
    /// any of them empties it.
    std::vector<std::string> depends_on{};
    /// Beyond this, entries go, roughly the least recently used first.
    std::size_t max_entries = 0;
    /// The longest that an entry is served, from the start of its load: a backstop for a writer that never announced.
    std::chrono::milliseconds ttl{};
    /// Each entry's `ttl` is shortened at random by up to this share, so that entries loaded together expire apart.
    double ttl_jitter = 0.1;
    /// How far the loader's database may trail the writers'. Nothing is stored for this long after its key, or a pair
    /// that it names, is invalidated; nor for this long after a reset or the making of the cache.
    std::chrono::milliseconds replica_lag{};
    /// How many loaders may run at once. Only a caller that must not wait (see `get`) goes beyond it.
    std::size_t max_loads = 0;
    /// Entries are still served for this long after freshness lapses. This gives up the promise of no staleness.
    std::chrono::milliseconds max_stale{};
};

/// Each `get` is one hit, miss or bypass. A `peek` is not counted.
struct CacheStats {
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;     ///< Fresh, but without the entry.
    std::uint64_t bypasses = 0;   ///< Not fresh, so loaded and not stored.
    std::uint64_t evictions = 0;  ///< Entries dropped by an event, a reset, `max_entries` or `ttl`.
    std::uint64_t entries = 0;    ///< Held now.
};

/// A loader's say in how its value is cached. Valid until the loader returns.
class Load {
public:
    ~Load() = default;
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;
    Load(Load&&) = delete;
    Load& operator=(Load&&) = delete;

    /// Any event for this pair evicts the entry. Name all that was read, also through another Cache of the same node:
    /// nothing is inherited. It may be called before or after the read.
    /// Errors: UsageError unless `entity` is the cache's own, a built-in one, or in `CacheOptions::depends_on`.
    void depends_on(std::string_view entity, std::string_view key);
    /// The value goes to the callers, and is not cached.
    void dont_store();

private:
    friend class detail::CacheDriver;
    Load(detail::CacheDriver& cache, detail::Loading* loading) : cache_(&cache), loading_(loading) {}

    detail::CacheDriver* cache_;
    detail::Loading* loading_;
};

namespace detail {

/// The part of Cache<V> that does not depend on V.
class UntypedCache {
public:
    using Value = std::shared_ptr<const void>;
    struct Loader {
        void* state;
        Value (*call)(void* state, std::string_view key, Load& load);
    };

    UntypedCache(Broadcaster& node, std::string_view entity, const CacheOptions& options);
    ~UntypedCache();
    UntypedCache(const UntypedCache&) = delete;
    UntypedCache& operator=(const UntypedCache&) = delete;
    UntypedCache(UntypedCache&& other) noexcept;
    UntypedCache& operator=(UntypedCache&& other) noexcept;

    [[nodiscard]] Value get(std::string_view key, Loader loader);
    [[nodiscard]] Value peek(std::string_view key) const;
    Ticket invalidate(std::string_view key);
    [[nodiscard]] bool fresh() const;
    [[nodiscard]] CacheStats stats() const;

private:
    std::unique_ptr<CacheDriver> driver_;
};

}  // namespace detail

/// Values of one entity, by key, that the cluster keeps coherent: no `get` that begins after a write's receipt has
/// settled returns an older value. While the node is not fresh, every `get` goes to its loader.
///
/// Threads: every member is safe from any thread, and from inside a listener or a loader. It may outlive its
/// Broadcaster, and is then never fresh. Once moved from, it may only be assigned to or destroyed.
template <typename V>
class Cache {
public:
    /// Subscribes, with the same barrier as `Broadcaster::on`. Errors: InvalidInput for a bad entity or option.
    Cache(Broadcaster& node, std::string_view entity, const CacheOptions& options = {})
        : cache_(node, entity, options) {}

    /// The cached value, or else the loader's. The loader takes `(std::string_view key)` or `(key, Load&)`, runs on the
    /// caller's thread, and returns a V or a `shared_ptr` to one; a null pointer is returned and not cached.
    ///
    /// Callers of one key share one load, unless it may have read something that was invalidated before they came.
    /// A listener, or a loader whose wait could never end, does not wait for another's load but runs its own.
    /// Errors: a loader's exception reaches those who share its load, and is not cached. UsageError if a loader asks
    /// for its own key. InvalidInput for a key that could not be announced.
    template <typename Loader>
        requires std::invocable<Loader&, std::string_view> || std::invocable<Loader&, std::string_view, Load&>
    std::shared_ptr<const V> get(std::string_view key, Loader&& loader) {
        auto typed = [&](std::string_view wanted, [[maybe_unused]] Load& load) {
            if constexpr (std::invocable<Loader&, std::string_view, Load&>) {
                return share(loader(wanted, load));
            } else {
                return share(loader(wanted));
            }
        };
        const auto call = [](void* state, std::string_view wanted, Load& load) -> detail::UntypedCache::Value {
            return (*static_cast<decltype(typed)*>(state))(wanted, load);
        };
        return std::static_pointer_cast<const V>(cache_.get(key, {&typed, call}));
    }

    /// The cached value; null if there is none, or if `get` would not serve it.
    [[nodiscard]] std::shared_ptr<const V> peek(std::string_view key) const {
        return std::static_pointer_cast<const V>(cache_.peek(key));
    }

    /// Announces an update of `key`. This node's caches have dropped it on return. Write to your database first.
    Ticket invalidate(std::string_view key) { return cache_.invalidate(key); }

    /// Whether the node is fresh for the cache's entity and for those that it depends on.
    [[nodiscard]] bool fresh() const { return cache_.fresh(); }
    [[nodiscard]] CacheStats stats() const { return cache_.stats(); }

private:
    template <typename Result>
    static std::shared_ptr<const V> share(Result&& result) {
        if constexpr (std::convertible_to<Result, std::shared_ptr<const V>>) {
            return std::forward<Result>(result);
        } else {
            return std::make_shared<const V>(std::forward<Result>(result));
        }
    }

    detail::UntypedCache cache_;
};

}  // namespace wipecast
