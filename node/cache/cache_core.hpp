#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/cache.hpp>

#include "lib/containers/quick_hash.hpp"
#include "node/cache/load_table.hpp"
#include "node/cache/places.hpp"
#include "node/cache/verifier.hpp"
#include "node/cache/waits.hpp"
#include "node/core/cache_reports.hpp"
#include "node/core/fresh_until.hpp"

namespace wipecast::detail {

/// What the caches of one node have in common.
struct CacheCommons {
    std::uint64_t seed = 0;
    Waits waits{};
};

/// What one cache may serve, share and store. It has no clock and no thread, so the simulator runs it too.
/// Every member is safe from any thread, but evictions come one at a time, from the CacheGroup.
class CacheCore {
public:
    /// Called with a lock held, so it may not call the user.
    using Warn = std::function<void(std::string)>;

    /// Throws InvalidInput for a bad entity or option.
    CacheCore(std::string_view entity, CacheOptions options, CacheCommons& commons, Warn warn, ForkGuard fork = {});

    /// Its own entity first, then those that it depends on.
    [[nodiscard]] const std::vector<std::string>& entities() const { return entities_; }
    /// Gives it a FreshUntil for each of `entities`, before any read. Without them it is never fresh.
    void open(std::vector<std::shared_ptr<const FreshUntil>> freshness) { freshness_ = std::move(freshness); }
    /// Before any read: a load that reads a cache which this one does not wholly hear is neither stored nor shared with
    /// a later caller. Released C++ programs count on its being stored, so only the C interface asks for this.
    void make_strict() { strict_ = true; }
    [[nodiscard]] bool is_strict() const { return strict_; }
    /// From now on nothing is stored.
    void close() { closed_ = true; }

    [[nodiscard]] bool fresh(Instant now) const { return now < fresh_until(); }
    [[nodiscard]] KeyHash hash(std::string_view text) const { return quick_hash(text, seed_); }

    /// A hit for a caller that is nested in no load, or null. `clock` may run ahead, and is called once.
    template <typename Clock>
    [[nodiscard]] CachedValue hit(std::string_view key, const Clock& clock, bool count_hit) {
        return storage_.find(key, hash(key), clock, serve_until(fresh_until()), count_hit);
    }
    /// The start of a lookup: it tests freshness once, and then looks the key up. `parent` inherits from a hit.
    [[nodiscard]] CachedValue look(Read& read, Loading* parent, Instant now, bool count_hit);
    /// A `peek`, whose parent depends on the key even if it is absent.
    [[nodiscard]] CachedValue peek(std::string_view key, Loading* parent, Instant now, Handle* handle = nullptr);
    /// A hit on an entry whose value the caller has kept.
    [[nodiscard]] bool touch(Handle handle, Instant now, bool count_hit) {
        return now < serve_until(fresh_until()) && storage_.touch(handle, now, count_hit);
    }

    /// Settles a read that `look` could not: it is `done`, has `awaited`, or has an `own` load that `make` gave and
    /// that has begun. `make` is called with a lock held.
    void plan(Read& read, Loading* parent, bool may_wait, const std::function<std::shared_ptr<Loading>()>& make,
              Instant now);
    /// Ends the wait of a read that has `awaited`, and is then true; but only if it was woken, or `regardless`.
    /// If it was answered, it has `answer`.
    bool end_wait(Read& read, const Loading* parent, bool regardless) noexcept;
    /// A load that had to wait for a place begins anew.
    void begin(Loading& loading, Instant now) noexcept;
    /// Its value or its error has been set.
    void finish(Loading& loading, Instant now, Aftermath& aftermath) noexcept;
    void abandon(Loading& loading, Aftermath& aftermath) noexcept;

    [[nodiscard]] Verifier& verifier() { return verifier_; }
    /// Compares what a read has loaded with its `to_verify`. It runs the user's code, so no lock may be held.
    void compare(const Read& read, Instant now) noexcept;
    /// The keys of the entries that differed, and are still held after the grace. The caller evicts them. Call it a few
    /// times in a lease, since a lapse of freshness that it sees begins the grace anew.
    [[nodiscard]] std::vector<std::string> take_unannounced(Grace grace, Instant now);

    /// Throws UsageError for an entity that this cache does not hear.
    [[nodiscard]] PairHash dependency(std::string_view entity, std::string_view key) const;
    [[nodiscard]] PairHash pair_of_own(KeyHash key) const { return pair_of(entity_hash_, key); }
    /// Whether every event that reaches `inner` reaches this cache too. If not, it warns.
    [[nodiscard]] bool check_hears(const CacheCore& inner) noexcept;
    /// Says something about a mistake in the cache's use, once for each `topic`.
    void warn_once(std::string_view topic, const std::function<std::string()>& text) noexcept;

    // The three parts of an eviction. No pairs stand for everything. `drop` says if it left something to collect.
    void begin_eviction(std::span<const PairHash> pairs) noexcept { changes_.begin_eviction(pairs); }
    bool drop(KeyHash entity, std::span<const PairHash> pairs, std::vector<CachedValue>* dropped) noexcept;
    void end_eviction(Instant now) noexcept;

    [[nodiscard]] bool take_sparse() { return storage_.take_sparse(); }
    bool collect(Garbage& garbage) noexcept { return storage_.collect(garbage); }
    [[nodiscard]] CacheStats stats(Storage::Tally tally = Storage::Tally::at_once);
    [[nodiscard]] Places& places() { return places_; }
    [[nodiscard]] Waits& waits() { return *waits_; }
    [[nodiscard]] const ForkGuard& fork_guard() const { return fork_; }

private:
    [[nodiscard]] Instant fresh_until() const {
        Instant until = freshness_.empty() ? long_ago : never;
        for (const std::shared_ptr<const FreshUntil>& entity : freshness_) until = std::min(until, entity->get());
        return until;
    }
    [[nodiscard]] Instant serve_until(Instant fresh_until) const {
        return fresh_until == long_ago ? long_ago : std::min(fresh_until, never - max_stale_) + max_stale_;
    }
    [[nodiscard]] CachedValue find(Read& read, Loading* parent, Instant now, bool count_hit);
    [[nodiscard]] bool hears(std::string_view entity) const;
    /// The option that names other entities, as the cache's user knows it.
    [[nodiscard]] const char* depends_on_option() const {
        return strict_ ? "option depends_on (dependsOn)" : "CacheOptions::depends_on";
    }
    [[nodiscard]] bool is_worth_joining(const Read& read, const Loading& loading, Instant now) const;
    /// Adds to `terms` what evictions since the load began mean for it, and says whether it may still be stored.
    bool review(const Loading& loading, Terms& terms) const;
    void check_size(const NewEntry& entry) noexcept;
    [[nodiscard]] Instant expiry_of(const Loading& loading) const;

    ForkGuard fork_;
    std::vector<std::shared_ptr<const FreshUntil>> freshness_;
    Duration max_stale_;
    std::uint64_t seed_;
    KeyHash entity_hash_;
    std::vector<std::string> entities_;
    CacheOptions options_;
    Waits* waits_;
    bool strict_ = false;
    std::atomic<bool> closed_ = false;
    Storage storage_;
    Verifier verifier_;
    RecentChanges changes_;
    LoadTable loads_;
    Places places_;
    Warn warn_;
    std::mutex warnings_mutex_;
    std::set<std::string, std::less<>> warned_of_;
    std::atomic<bool> warned_of_no_size_ = false;
    std::atomic<bool> warned_of_large_size_ = false;
};

}  // namespace wipecast::detail
