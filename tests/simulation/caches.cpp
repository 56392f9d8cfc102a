#include "tests/simulation/caches.hpp"

#include <algorithm>
#include <array>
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
    // A strict cache must be safe even if its maker forgets this.
    const bool is_strict = random_->percent(30);
    if (entity == page && !(is_strict && random_->percent(30))) options.depends_on = {name_of(user)};
    if (random_->percent(15)) options.max_entries = 2;
    if (random_->percent(20)) options.max_bytes = largest_value;
    if (random_->percent(15)) options.max_loads = random_->one_of({1, 2});
    if (random_->percent(10)) options.ttl = 2 * stage_->mix.broker.lease / random_->one_of({1, 8});
    if (random_->percent(15)) options.replica_lag = stage_->mix.broker.lease / 4;
    auto cache = std::make_unique<Cache>(entity, options, group_.commons());
    if (is_strict) cache->core.make_strict();
    if (random_->percent(40)) {
        cache->core.verifier().set(random_->percent(50) ? 1 : 0.3, [this](const void* cached, const void* loaded) {
            const Value& old = *static_cast<const Value*>(cached);
            const Value& found = *static_cast<const Value*>(loaded);
            stage_->world.saw(Seen::verified_hits);
            if (old.row == found.row && old.shown_user == found.shown_user) return true;
            if (!found.uncommitted) old.differed_at = std::min(old.differed_at, process_->now());
            return false;
        });
    }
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

void Caches::get(EntityId entity, KeyId key) {
    if (caches_[entity]->core.verifier().is_on() && held(entity, key) && random_->percent(20)) {
        const Write write = stage_->database.commit({.entity = entity, .key = key});
        process_->log([&] { return "never announces write " + std::to_string(write.version); });
    }
    readers_.read(entity, key);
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

std::shared_ptr<const Value> Caches::held(EntityId entity, KeyId key) const {
    if (!has(entity)) return nullptr;
    return std::static_pointer_cast<const Value>(caches_[entity]->core.peek(key_names[key], nullptr, process_->now()));
}

void Caches::survey(NodeCore& node) {
    const Instant now = process_->now();
    const Millis lease = node.session().welcome().lease;
    if (now < surveyed_at_ + (lease / 4)) return;
    surveyed_at_ = now;
    PerEntity<std::array<std::shared_ptr<const Value>, key_count>> before;
    for (EntityId entity = user; entity < entity_count; ++entity) {
        if (!has(entity)) continue;
        if (!caches_[entity]->core.fresh(now) || !node.session().joined()) out_of_touch_at_ = now;
        for (KeyId key = 0; key < key_count; ++key) before[entity][key] = held(entity, key);
    }
    surveying_ = true;
    const std::vector<UnannouncedWrite> writes = group_.evict_unannounced(node.grace(), now);
    surveying_ = false;
    const Duration least_grace = lease + node.subscriber().max_lag();
    for (const UnannouncedWrite& write : writes) {
        const EntityId entity = id_of(write.entity);
        const KeyId key = std::ranges::find(key_names, write.key) - key_names.begin();
        check_verdict(entity, key, before[entity][key].get(), least_grace);
        node.cache_reports().add(write);
    }
    for (EntityId entity = user; entity < entity_count; ++entity) {
        for (KeyId key = 0; key < key_count; ++key) {
            const std::shared_ptr<const Value> value = held(entity, key);
            if (value &&
                std::max({value->differed_at, out_of_touch_at_, node.grace().from}) < now - (3 * least_grace)) {
                throw Violation(promise::reads,
                                process_->name() + " keeps " + name_of(entity) + ", which it knows to differ");
            }
        }
    }
    node.cache_reports().set_counters(group_.counters());
}

void Caches::check_verdict(EntityId entity, KeyId key, const Value* value, Duration least_grace) {
    const std::string row = name_of(entity) + '/' + std::string(key_names[key]);
    stage_->world.saw(Seen::unannounced_writes);
    process_->log([&] { return "reports an unannounced write of " + row; });
    const auto require = [&](bool truth, const char* complaint) {
        if (!truth) throw Violation(promise::reads, process_->name() + " reports " + row + complaint);
    };
    require(value != nullptr, ", which it could not have served");
    require(value->differed_at <= process_->now() - least_grace, " while its event may be on its way");
    require(!held(entity, key), ", and keeps it");
    for (KeyId shown_on = 0; entity == user && shown_on < key_count; ++shown_on) {
        require(user_shown_on(shown_on) != key || !held(page, shown_on), ", and keeps a page that shows it");
    }
}

void Caches::read_during_eviction() {
    if (surveying_ || !has(page) || !has(user) || !random_->percent(10)) return;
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
    for (KeyId key = 0; key < key_count; ++key) {
        const KeptEntry& kept = readers_.kept(entity, key);
        if (!cache.core.touch(kept.handle, now, false)) continue;
        stage_->world.saw(Seen::kept_hits);
        ReadFloor(entity, key, stage_->database.settled, announced_here_).check(process_->name(), kept.value);
    }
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
