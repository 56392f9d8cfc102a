#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <wipecast/batch.hpp>
#include <wipecast/broadcaster.hpp>
#include <wipecast/load.hpp>
#include <wipecast/lookup.hpp>

namespace wipecast {

/// In each number or time, zero turns the option off.
struct CacheOptions {
    /// Other entities that loaders name in `Load::depends_on`, or read through other caches. The cache is fresh only
    /// if they are, and a reset of any of them empties it.
    std::vector<std::string> depends_on{};
    /// Beyond this, entries go: first those that were read only once, so a scan does not empty the cache.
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
    /// As `max_entries`, for the sum of what loaders say in `Load::bytes`, the keys and the cache's own records.
    /// A value that is larger by itself is returned and not stored. It is in bytes, and at least 1,024.
    std::size_t max_bytes = 0;
};

/// Each key that is read is one hit, miss or bypass. A `peek` is not counted.
struct CacheStats {
    std::uint64_t hits = 0;
    std::uint64_t misses = 0;       ///< Fresh, but without the entry.
    std::uint64_t bypasses = 0;     ///< Not fresh, so loaded and not stored.
    std::uint64_t evictions = 0;    ///< Entries dropped by an event, a reset, a limit or `ttl`.
    std::uint64_t entries = 0;      ///< Held now.
    std::uint64_t bytes = 0;        ///< Held now, as `max_bytes` counts them.
    std::uint64_t verified = 0;     ///< Hits that `Cache::verify` has compared with the database.
    std::uint64_t unannounced = 0;  ///< Entries that it has evicted, because they differed and no event came.
};

namespace detail {

class CacheDriver;

template <typename Keys>
concept KeyRange =
    std::ranges::input_range<Keys> && std::convertible_to<std::ranges::range_reference_t<Keys>, std::string_view>;

/// The part of Cache<V> that does not depend on V.
class UntypedCache {
public:
    using Keys = std::vector<std::string>;
    struct Loader {
        void* state;
        CachedValue (*call)(void* state, std::string_view key, Load& load);
    };

    UntypedCache(Broadcaster& node, std::string_view entity, const CacheOptions& options, bool wait);
    ~UntypedCache();
    UntypedCache(const UntypedCache&) = delete;
    UntypedCache& operator=(const UntypedCache&) = delete;
    UntypedCache(UntypedCache&& other) noexcept;
    UntypedCache& operator=(UntypedCache&& other) noexcept;

    [[nodiscard]] CachedValue get(std::string_view key, Loader loader);
    [[nodiscard]] std::vector<CachedValue> get_many(Keys keys, const std::function<void(UntypedBatch)>& loader);
    [[nodiscard]] UntypedLookup lookup(std::string_view key, Load* parent);
    [[nodiscard]] UntypedLookup lookup_many(Keys keys, Load* parent);
    [[nodiscard]] CachedValue peek(std::string_view key, Load* parent) const;
    void verify(double share, std::function<bool(const void*, const void*)> equal);
    Ticket invalidate(std::string_view key);
    [[nodiscard]] bool fresh() const;
    [[nodiscard]] CacheStats stats() const;

    static Keys copy(KeyRange auto&& keys) {
        Keys result;
        for (auto&& key : keys) result.emplace_back(std::string_view(key));
        return result;
    }

private:
    std::shared_ptr<CacheDriver> driver_;
};

}  // namespace detail

/// Values of one entity, by key, that the cluster keeps coherent: no read that begins after a write's receipt has
/// settled returns an older value. While the node is not fresh, every read goes to its loader.
///
/// A read that is nested in a load, of this cache or another, gives that load its key, what its entry depends on, its
/// expiry, and any reason not to be stored. Inside the loader of `get` or `get_many` the thread tells which load that
/// is; elsewhere, pass it as `parent`. The outer cache must be on the same node, and hear every entity of this one.
///
/// Threads: every member is safe from any thread, and from inside a listener or a loader. It may outlive its
/// Broadcaster, and is then never fresh. Once moved from, it may only be assigned to or destroyed.
template <typename V>
class Cache {
public:
    /// Subscribes, with the same barrier as `Broadcaster::on`. Errors: InvalidInput for a bad entity or option.
    Cache(Broadcaster& node, std::string_view entity, const CacheOptions& options = {})
        : cache_(node, entity, options, true) {}
    /// Returns at once. Reads go to their loaders until the cache is fresh.
    Cache(Broadcaster& node, std::string_view entity, const CacheOptions& options, NoWait /*tag*/)
        : cache_(node, entity, options, false) {}

    /// The cached value, or else the loader's. The loader takes `(std::string_view key)` or `(key, Load&)`, runs on the
    /// caller's thread, and returns a V or a `shared_ptr` to one; a null pointer is returned and not cached.
    ///
    /// Callers of one key share one load, unless it may have read something that was invalidated before they came.
    /// A listener, or a loader whose wait could never end, does not wait for another's load but runs its own. Nor
    /// does any `get` wait for a load of `lookup`, whose event loop it may be running on.
    /// Errors: a loader's exception reaches those who share its load, and is not cached. UsageError if a loader asks
    /// for its own key. InvalidInput for a key that could not be announced.
    template <typename Loader>
    std::shared_ptr<const V> get(std::string_view key, Loader&& loader) {
        static_assert(std::invocable<Loader&, std::string_view> || std::invocable<Loader&, std::string_view, Load&>,
                      "a loader takes (std::string_view key) or (std::string_view key, wipecast::Load&); "
                      "the key is not a std::string");
        auto typed = [&]([[maybe_unused]] std::string_view wanted,
                         [[maybe_unused]] Load& load) -> std::shared_ptr<const V> {
            if constexpr (std::invocable<Loader&, std::string_view, Load&>) {
                if constexpr (detail::check_result<V, decltype(loader(wanted, load))>()) {
                    return detail::share<V>(loader(wanted, load));
                }
            } else if constexpr (std::invocable<Loader&, std::string_view>) {
                if constexpr (detail::check_result<V, decltype(loader(wanted))>())
                    return detail::share<V>(loader(wanted));
            }
        };
        const auto call = [](void* state, std::string_view wanted, Load& load) -> detail::CachedValue {
            return (*static_cast<decltype(typed)*>(state))(wanted, load);
        };
        return std::static_pointer_cast<const V>(cache_.get(key, {&typed, call}));
    }

    /// The values in the order of `keys`, which may repeat. The loader takes a `Batch<V>&` of all that is missing and
    /// that nobody else is loading. It runs before any wait for others' loads, and again if one of those is of no use.
    /// Errors: as `get`. After an exception from the loader, nothing that it put is cached.
    template <detail::KeyRange Keys = std::initializer_list<std::string_view>, std::invocable<Batch<V>&> Loader>
    std::vector<std::shared_ptr<const V>> get_many(Keys&& keys, Loader&& loader) {
        return detail::typed<V>(cache_.get_many(detail::UntypedCache::copy(keys), [&](detail::UntypedBatch untyped) {
            Batch<V> batch(untyped);
            loader(batch);
        }));
    }

    /// Begins a read that never waits. A load that is older than `ttl` is not shared. Errors: as `get`.
    Lookup<V> lookup(std::string_view key) { return Lookup<V>(cache_.lookup(key, nullptr)); }
    Lookup<V> lookup(std::string_view key, Load& parent) { return Lookup<V>(cache_.lookup(key, &parent)); }

    /// The same for `get_many`.
    template <detail::KeyRange Keys = std::initializer_list<std::string_view>>
    BatchLookup<V> lookup_many(Keys&& keys) {
        return BatchLookup<V>(cache_.lookup_many(detail::UntypedCache::copy(keys), nullptr));
    }
    template <detail::KeyRange Keys = std::initializer_list<std::string_view>>
    BatchLookup<V> lookup_many(Keys&& keys, Load& parent) {
        return BatchLookup<V>(cache_.lookup_many(detail::UntypedCache::copy(keys), &parent));
    }

    /// The cached value; null if there is none, or if `get` would not serve it. Never follow it with a query and then
    /// a `get` that returns the row: a write between the two would go unnoticed. That is what `get_many` is for.
    [[nodiscard]] std::shared_ptr<const V> peek(std::string_view key) const {
        return std::static_pointer_cast<const V>(cache_.peek(key, nullptr));
    }
    [[nodiscard]] std::shared_ptr<const V> peek(std::string_view key, Load& parent) const {
        return std::static_pointer_cast<const V>(cache_.peek(key, &parent));
    }

    /// From now on this share of the hits, from 0 to 1, also runs the loader and ends as that does. If the value
    /// differs, and no event has evicted the entry two leases and the guards' `max_lag` later, the entry is evicted and
    /// reported: to `Options::on_diagnostic` as Code::unannounced_write, and among the broker's failures.
    /// `equal(cached, loaded)` runs on the threads that end loads, several at once. Errors: InvalidInput for the share.
    template <std::predicate<const V&, const V&> Equal = std::equal_to<>>
    void verify(double share, Equal equal = {}) {
        cache_.verify(share,
                      [kept = std::make_shared<Equal>(std::move(equal))](const void* cached, const void* loaded) {
                          return static_cast<bool>(
                              std::invoke(*kept, *static_cast<const V*>(cached), *static_cast<const V*>(loaded)));
                      });
    }

    /// Announces an update of `key`. This node's caches have dropped it on return. Write to your database first.
    Ticket invalidate(std::string_view key) { return cache_.invalidate(key); }

    /// Whether the node is fresh for the cache's entity and for those that it depends on.
    [[nodiscard]] bool fresh() const { return cache_.fresh(); }
    [[nodiscard]] CacheStats stats() const { return cache_.stats(); }

private:
    detail::UntypedCache cache_;
};

}  // namespace wipecast
