#pragma once

#include <functional>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "lib/containers/string_map.hpp"
#include "lib/wire/block.hpp"
#include "node/cache/cache_core.hpp"
#include "node/core/stream.hpp"

namespace wipecast::detail {

/// All the caches of one node. Reads go on during an eviction, so each cache is told that it has begun before any drops
/// an entry, and that it has ended once all have. A load that runs during any part of it has then overlapped it, and
/// an outer cache cannot refill from an inner one that has still to drop the entry.
/// Every member is safe from any thread, and runs none of the user's code.
class CacheGroup {
public:
    /// The simulator does in `between_steps` what other threads may do in the middle of an eviction.
    explicit CacheGroup(std::uint64_t seed, std::function<void()> between_steps = nullptr)
        : commons_{.seed = seed}, between_steps_(std::move(between_steps)) {}

    [[nodiscard]] CacheCommons& commons() { return commons_; }
    void add(CacheCore& cache, Instant now);
    /// The cache has then dropped everything, and stores no more.
    void remove(CacheCore& cache, Instant now) noexcept;

    // Both say whether they left something to collect.
    /// The values of the key itself go to `dropped`.
    bool evict(std::string_view entity, PackedEvent event, Instant now, std::vector<CachedValue>& dropped) noexcept;
    /// Evicts all that is left of the job.
    bool evict(const Job& job, Instant now) noexcept;

    /// Evicts the entries that verifying has found stale for longer than `grace`, with all that inherited from them,
    /// and returns those writes. It leaves the values to collect.
    [[nodiscard]] std::vector<UnannouncedWrite> evict_unannounced(Grace grace, Instant now);
    /// Summed by entity, and sorted.
    [[nodiscard]] std::vector<CacheStatus> counters();

private:
    using Hearers = std::span<CacheCore* const>;

    [[nodiscard]] Hearers hearers_of(std::string_view entity) const;
    [[nodiscard]] KeyHash hash(std::string_view text) const { return quick_hash(text, commons_.seed); }
    /// No pairs stand for everything.
    bool evict(Hearers hearers, KeyHash entity, std::span<const PairHash> pairs, Instant now,
               std::vector<CachedValue>* dropped) noexcept;
    bool evict_events(const Job& job, Instant now);

    CacheCommons commons_;
    std::function<void()> between_steps_;
    BriefMutex mutex_;
    std::vector<CacheCore*> all_;
    StringMap<std::vector<CacheCore*>> by_entity_;
};

}  // namespace wipecast::detail
