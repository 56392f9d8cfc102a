#pragma once

#include <exception>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/cache.hpp>

#include "lib/containers/string_map.hpp"
#include "node/cache/contents.hpp"
#include "node/cache/recent_changes.hpp"
#include "node/core/fresh_until.hpp"

namespace wipecast::detail {

/// One run of a loader.
struct Loading {
    std::string key{};
    Moment began{};
    std::vector<PairHash> named{};
    bool may_store = false;

    bool done = false;
    bool overlapped = false;  ///< Once done: its key, or a pair that it named, was invalidated after it began.
    CachedValue value{};
    std::exception_ptr error{};
};

/// One `get`.
struct Caller {
    std::string_view key{};
    bool fresh = false;
    Tick arrived = 0;  ///< 0 until its first `plan`.
};

/// What a caller must do next.
struct Plan {
    enum class Step : std::uint8_t {
        hit,         ///< Return `value`.
        await_load,  ///< When `loading` is done, take its outcome if `may_take`, or else plan again.
        await_room,  ///< When any load is done, plan again.
        load,        ///< Call `begin`.
    };
    Step step = Step::load;
    CachedValue value{};
    std::shared_ptr<Loading> loading{};
};

/// What one cache may serve, share and store. It has no clock and never waits, so the simulator runs it too.
/// Any thread may call `look` and `fresh`. All else runs one call at a time across all the caches of a node.
class CacheCore {
public:
    /// Throws InvalidInput for a bad entity or option.
    CacheCore(std::string_view entity, CacheOptions options, std::uint64_t seed);

    /// Its own entity first, then those that it depends on.
    [[nodiscard]] const std::vector<std::string>& entities() const { return entities_; }
    /// Gives it a FreshUntil for each of `entities`, before any `look`. Without them it is never fresh.
    void open(std::vector<std::shared_ptr<const FreshUntil>> freshness, Instant now);

    [[nodiscard]] bool fresh(Instant now) const { return now < fresh_until(); }

    /// The start of a `get`: it tests freshness once, and then looks the key up. If null, go on to `plan`.
    [[nodiscard]] CachedValue look(Caller& caller, Instant now, bool count_hit = true) {
        const Instant until = fresh_until();
        caller.fresh = now < until;
        const bool may_serve = caller.fresh || (until != long_ago && now - until < max_stale_);
        return may_serve ? contents_.index().serve(caller.key, now, count_hit) : nullptr;
    }

    [[nodiscard]] Plan plan(Caller& caller, Instant now);
    /// A caller that must not wait may call this whatever its plan was.
    [[nodiscard]] std::shared_ptr<Loading> begin(const Caller& caller, Instant now);
    /// Throws UsageError for an entity that this cache does not hear.
    [[nodiscard]] PairHash dependency(std::string_view entity, std::string_view key) const;
    /// `loading.value` or `loading.error` has been set.
    void finish(Loading& loading, Instant now, CacheEntries& dropped);
    [[nodiscard]] static bool may_take(const Caller& caller, const Loading& loading);

    /// `entity` is one of `entities`.
    void invalidate(std::string_view entity, std::string_view key, Instant now, CacheEntries& dropped);
    void clear(Instant now, CacheEntries& dropped);

    [[nodiscard]] bool has_room() const { return options_.max_loads == 0 || running_.size() < options_.max_loads; }
    /// The loads under way, by their start.
    [[nodiscard]] const std::map<Tick, const Loading*>& running() const { return running_; }
    [[nodiscard]] CacheStats stats();

private:
    [[nodiscard]] Instant fresh_until() const {
        Instant until = freshness_.empty() ? long_ago : never;
        for (const std::shared_ptr<const FreshUntil>& entity : freshness_) until = std::min(until, entity->get());
        return until;
    }
    /// The last invalidation of the load's key, or of a pair that it has named so far.
    [[nodiscard]] Moment last_change(const Loading& loading) const;
    [[nodiscard]] Instant expiry_of(const Loading& loading);
    void forget_old_changes(Instant now);

    std::vector<std::shared_ptr<const FreshUntil>> freshness_;
    Duration max_stale_;
    std::vector<std::string> entities_;
    CacheOptions options_;
    Contents contents_;
    RecentChanges changes_;
    StringMap<std::shared_ptr<Loading>> newest_;  ///< The load of each key that a caller may wait for.
    std::map<Tick, const Loading*> running_;
    Tick ticks_ = 0;
    std::minstd_rand jitter_;
    std::uint64_t misses_ = 0;
    std::uint64_t bypasses_ = 0;
};

}  // namespace wipecast::detail
