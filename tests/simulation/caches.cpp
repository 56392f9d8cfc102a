#include "tests/simulation/caches.hpp"

#include <utility>

namespace wipecast::sim {

Caches::Caches(Stage& stage, Process& process)
    : stage_(&stage),
      random_(&stage.world.random()),
      process_(&process),
      group_(1, [this] { read_during_eviction(); }),
      readers_(stage, process, caches_, announced_here_) {}

void Caches::open(EntityId entity, std::vector<std::shared_ptr<const FreshUntil>> freshness) {
    CacheOptions options;
    if (entity == page) options.depends_on = {name_of(user)};
    if (random_->percent(15)) options.max_entries = 2;
    if (random_->percent(20)) options.max_bytes = largest_value;
    if (random_->percent(15)) options.max_loads = random_->one_of({1, 2});
    if (random_->percent(10)) options.ttl = 2 * stage_->mix.broker.lease / random_->one_of({1, 8});
    if (random_->percent(15)) options.replica_lag = stage_->mix.broker.lease / 4;
    auto cache = std::make_unique<Cache>(entity, options, group_.commons());
    cache->core.open(std::move(freshness));
    group_.add(cache->core, process_->now());
    caches_[entity] = std::move(cache);
}

void Caches::drop(EntityId entity) {
    if (!has(entity)) return;
    readers_.give_up_forgotten(entity);
    const std::unique_ptr<Cache> cache = std::move(caches_[entity]);
    group_.remove(cache->core, process_->now());
}

void Caches::on_announce(const Write& write, PackedEvent event) {
    std::vector<CachedValue> dropped;
    group_.evict(entity_names[write.entity], event, process_->now(), dropped);
    announced_here_.raise(write);
}

void Caches::evict(const Job& job) {
    if (!group_.evict(job, process_->now()) || random_->percent(50)) return;
    for (const std::unique_ptr<Cache>& cache : caches_) {
        for (Garbage garbage; cache && cache->core.collect(garbage);) garbage = {};
    }
}

void Caches::read_during_eviction() {
    if (!has(page) || !has(user) || !random_->percent(10)) return;
    stage_->world.saw(Seen::loads_during_evictions);
    readers_.read_at_once(page, random_->below(key_count));
}

void Caches::check_contents() {
    for (EntityId entity = user; entity < entity_count; ++entity) {
        if (has(entity)) check_contents(entity, *caches_[entity]);
    }
}

void Caches::check_contents(EntityId entity, Cache& cache) {
    const Instant now = process_->now();
    if (!cache.core.fresh(now)) return;
    const auto complaint = [&](const char* what) { return process_->name() + "'s cache of " + name_of(entity) + what; };
    std::size_t entries = 0;
    std::size_t bytes = 0;
    for (KeyId key = 0; key < key_count; ++key) {
        const CachedValue found = cache.core.hit(key_names[key], [&] { return now; }, false);
        if (!found) continue;
        const Value& value = *static_cast<const Value*>(found.get());
        ReadFloor(entity, key, stage_->database.settled, announced_here_).check(process_->name(), value);
        if (value.uncommitted) throw Violation(promise::reads, complaint(" holds what a loader said not to store"));
        if (now >= value.expires) throw Violation(promise::reads, complaint(" serves what has outlived a ttl"));
        ++entries;
        bytes += value.bytes;
    }
    const auto exceeds = [](std::size_t held, std::size_t limit) { return limit != 0 && held > limit; };
    if (exceeds(entries, cache.options.max_entries) || exceeds(bytes, cache.options.max_bytes)) {
        throw Violation(promise::bounded, complaint(" holds more than its limit"));
    }
    if (entries > 1 && cache.options.max_bytes != 0) stage_->world.saw(Seen::shared_budgets);
}

}  // namespace wipecast::sim
