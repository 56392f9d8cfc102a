#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "node/cache/lookup_core.hpp"
#include "tests/simulation/process.hpp"
#include "tests/simulation/promises/reads.hpp"
#include "tests/simulation/stage.hpp"

namespace wipecast::sim {

inline constexpr std::size_t largest_value = 2000;

struct Cache {
    Cache(EntityId entity, const CacheOptions& its_options, CacheCommons& commons)
        : core(entity_names[entity], its_options, commons,
               [](const std::string& warning) {
                   // Some values are meant to be larger than the whole cache, and some caches not to hear another.
                   if (warning.find("max_bytes is") == std::string::npos &&
                       warning.find("so its values are not stored") == std::string::npos)
                       throw Violation(promise::reads, warning);
               }),
          options(its_options) {}

    CacheCore core;
    CacheOptions options;
    /// With `replica_lag`, loaders read this copy, which is renewed only when it must be.
    Rows replica{};
    Instant replica_renewed = long_ago;
};

/// What another language keeps of a read, and serves for as long as the cache says that its handle is good.
struct KeptEntry {
    Handle handle{};
    Value value{};
};

/// Stands in for the threads and event loops that read one node's caches: each read is a chain of steps over the real
/// lookup. The loader of pages reads through the cache of users.
class Readers {
public:
    Readers(Stage& stage, Process& process, PerEntity<std::unique_ptr<Cache>>& caches, const Rows& announced_here);

    /// Reads `key`, and perhaps others with it.
    void read(EntityId entity, KeyId key);
    /// The same, with loaders that take no time.
    void read_at_once(EntityId entity, KeyId key);
    void give_up_forgotten(EntityId entity);

    /// It outlasts the cache that gave it, as a forked child's does.
    [[nodiscard]] const KeptEntry& kept(EntityId entity, KeyId key) const { return kept_[entity][key]; }
    /// A forgotten lookup does not count.
    [[nodiscard]] bool busy() const;
    /// When the database will have answered the slow queries that it has been given so far.
    [[nodiscard]] Time troubled_until() const { return slow_until_; }

private:
    /// A value for each key, or null for one that is absent; nothing if the read failed.
    using Then = std::function<void(const std::vector<CachedValue>&)>;
    struct Get {
        Get(Cache& of, LookupCore::Manner how, std::shared_ptr<Loading> parent, std::uint64_t draw)
            : cache(&of), manner(how), nested(parent != nullptr), lookup(of.core, how, std::move(parent), draw) {}

        Cache* cache;
        LookupCore::Manner manner;
        bool nested;
        LookupCore lookup;
        EntityId entity = 0;
        std::vector<std::string> keys;
        bool is_batch = false;
        bool at_once = false;
        std::vector<ReadFloor> floors;
        Then then;
        bool loading = false;
        Instant asked_at = long_ago;
        Instant forgotten_at = never;  ///< Its owner never ends its load.
    };
    using GetPtr = std::shared_ptr<Get>;
    struct Request {
        EntityId entity = 0;
        std::vector<KeyId> keys{};
        bool is_batch = false;
        LookupCore::Manner manner = LookupCore::Manner::async;
        bool at_once = false;
        std::shared_ptr<Loading> parent{};
        Then then{};
    };
    using Values = std::vector<std::pair<KeyId, Value>>;

    void start(Request request);
    void step(const GetPtr& get);
    void wait(const GetPtr& get);
    void check_wait(const Get& get) const;
    void load(const GetPtr& get);
    void query(const GetPtr& get);
    void add_users(const GetPtr& get, Values pages);
    void complete(const GetPtr& get, const Values& values, bool fails);
    void give(const GetPtr& get);
    void abandon(const GetPtr& get);
    void end(const GetPtr& get, const std::vector<CachedValue>& values);
    /// Runs `then` unless the read has ended by that time.
    void after(const GetPtr& get, Duration delay, std::function<void(const GetPtr&)> then);
    [[nodiscard]] Value read_row(Cache& cache, EntityId entity, KeyId key);
    [[nodiscard]] Duration load_delay();

    Stage* stage_;
    Random* random_;
    Process* process_;
    PerEntity<std::unique_ptr<Cache>>* caches_;
    const Rows* announced_here_;
    std::list<GetPtr> under_way_;
    PerEntity<std::array<KeptEntry, key_count>> kept_{};
    std::uint64_t draws_ = 0;
    bool forgets_;  ///< Some of its lookups never end, so its async ones wait for only so long.
    Time slow_until_{};
};

}  // namespace wipecast::sim
