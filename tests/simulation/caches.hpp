#pragma once

#include <memory>
#include <vector>

#include "node/cache/cache_group.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/promises/reads.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

/// Stands in for the cache drivers of one node, and for their callers' threads: each `get` is a chain of steps over the
/// real cache logic. There is at most one cache for an entity, and that of pages loads through that of users.
class Caches {
public:
    Caches(Stage& stage, Process& process) : stage_(&stage), random_(&stage.world.random()), process_(&process) {}

    /// `freshness` is that of the entity and, for pages, of users.
    void open(EntityId entity, std::vector<std::shared_ptr<const FreshUntil>> freshness);
    /// There must be no read under way.
    void drop(EntityId entity);
    [[nodiscard]] bool has(EntityId entity) const { return caches_[entity] != nullptr; }
    [[nodiscard]] bool busy() const { return reads_under_way_ > 0; }
    /// When the database will have answered the slow queries that it has been given so far.
    [[nodiscard]] Time troubled_until() const { return slow_until_; }

    void get(EntityId entity, KeyId key) { get(entity, key, nullptr); }
    void on_announce(const Write& write, PackedEvent event);
    void evict(const Job& job);
    /// Checks all that a `get` would be served now.
    void check_contents();

private:
    /// The value is null if the loader threw.
    using Then = std::function<void(const Value*)>;
    struct Get {
        EntityId entity = 0;
        KeyId key = 0;
        ReadFloor floor;
        Then then{};
        Caller caller{};
        std::shared_ptr<Loading> awaited{};
    };
    using GetPtr = std::shared_ptr<Get>;
    struct Cache {
        Cache(EntityId entity, CacheOptions options) : core(entity_names[entity], std::move(options), 1) {}
        CacheCore core;
        std::vector<GetPtr> waiting;
    };

    void get(EntityId entity, KeyId key, Then then);
    void plan(const GetPtr& get);
    void load(const GetPtr& get);
    void load_page(const GetPtr& get, const std::shared_ptr<Loading>& loading, Version row);
    void finish_later(const GetPtr& get, const std::shared_ptr<Loading>& loading, const Value* value);
    void wake(const GetPtr& get);
    void give(const Get& get, const CachedValue& value, const char* how);
    [[nodiscard]] Duration load_delay();

    Stage* stage_;
    Random* random_;
    Process* process_;
    PerEntity<std::unique_ptr<Cache>> caches_;
    CacheGroup group_;
    Rows announced_here_;
    std::size_t reads_under_way_ = 0;
    Time slow_until_{};
};

}  // namespace wipecast::sim
