#pragma once

#include <memory>
#include <vector>

#include "node/cache/cache_group.hpp"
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

    void get(EntityId entity, KeyId key) { readers_.read(entity, key); }
    void on_announce(const Write& write, PackedEvent event);
    void evict(const Job& job);
    /// Checks all that a `get` would be served now.
    void check_contents();

private:
    void read_during_eviction();
    void check_contents(EntityId entity, Cache& cache);

    Stage* stage_;
    Random* random_;
    Process* process_;
    CacheGroup group_;
    PerEntity<std::unique_ptr<Cache>> caches_;
    Rows announced_here_;
    Readers readers_;
};

}  // namespace wipecast::sim
