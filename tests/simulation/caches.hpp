#pragma once

#include <memory>
#include <vector>

#include "node/cache/cache_group.hpp"
#include "node/core/node_core.hpp"
#include "tests/simulation/readers.hpp"

namespace wipecast::sim {

/// Stands in for the cache drivers of one node. There is at most one cache for an entity.
class Caches {
public:
    Caches(Stage& stage, Process& process);

    /// `freshness` is that of the entity and, for pages, of users.
    void open(EntityId entity, std::vector<std::shared_ptr<const FreshUntil>> freshness);
    /// There must be no read under way.
    void drop(EntityId entity);
    [[nodiscard]] bool has(EntityId entity) const { return caches_[entity] != nullptr; }
    [[nodiscard]] bool busy() const { return readers_.busy(); }
    [[nodiscard]] Time troubled_until() const { return readers_.troubled_until(); }

    void get(EntityId entity, KeyId key);
    void on_announce(const Write& write, PackedEvent event);
    void evict(const Job& job);
    /// Evicts and reports what verifying has found, as often as the driver does, and checks each verdict.
    void survey(NodeCore& node);
    /// Checks all that a `get` would be served now.
    void check_contents();

private:
    [[nodiscard]] std::shared_ptr<const Value> held(EntityId entity, KeyId key) const;
    void check_verdict(EntityId entity, KeyId key, const Value* value, Duration least_grace);
    void read_during_eviction();
    void check_contents(EntityId entity, Cache& cache);

    Stage* stage_;
    Random* random_;
    Process* process_;
    CacheGroup group_;
    PerEntity<std::unique_ptr<Cache>> caches_;
    Rows announced_here_;
    Readers readers_;
    Instant surveyed_at_ = long_ago;
    Instant out_of_touch_at_ =
        long_ago;  ///< The last survey at which a cache was not fresh, or the node had no session.
    bool surveying_ = false;
};

}  // namespace wipecast::sim
