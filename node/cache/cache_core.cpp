#include "node/cache/cache_core.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

PairHash hash_of_pair(std::string_view entity, std::string_view key) {
    const std::hash<std::string_view> hash;
    return (hash(entity) * 0x9E3779B97F4A7C15) ^ hash(key);
}

}  // namespace

CacheCore::CacheCore(std::string_view entity, CacheOptions options, std::uint64_t seed)
    : max_stale_(bounded(options.max_stale)),
      entities_{std::string(entity)},
      options_(std::move(options)),
      contents_(options_.max_entries),
      jitter_(seed) {
    for (const std::string& other : options_.depends_on) {
        if (std::ranges::find(entities_, other) == entities_.end()) entities_.push_back(other);
    }
    for (const std::string& name : entities_) check_entity(name);
    if (std::min({options_.ttl, options_.replica_lag, options_.max_stale}) < Millis::zero()) {
        throw InvalidInput("a cache's ttl, replica_lag and max_stale cannot be negative");
    }
    if (std::isnan(options_.ttl_jitter) || options_.ttl_jitter < 0 || options_.ttl_jitter > 1) {
        throw InvalidInput("ttl_jitter is a share of the ttl, from 0 to 1");
    }
}

void CacheCore::open(std::vector<std::shared_ptr<const FreshUntil>> freshness, Instant now) {
    freshness_ = std::move(freshness);
    // A replica may lack writes that were announced before we listened.
    changes_.add_everything({++ticks_, now});
}

Plan CacheCore::plan(Caller& caller, Instant now) {
    const bool is_first = caller.arrived == 0;
    if (caller.fresh) {
        if (CachedValue value = contents_.index().serve(caller.key, now, is_first)) {
            return {.step = Plan::Step::hit, .value = std::move(value)};
        }
    }
    if (is_first) {
        caller.arrived = ++ticks_;
        ++(caller.fresh ? misses_ : bypasses_);
    }
    if (const auto found = newest_.find(caller.key); found != newest_.end()) {
        // An unfresh caller waits even for a load that it cannot take, so the database sees one at a time.
        const Loading& loading = *found->second;
        if (loading.began.tick > caller.arrived || last_change(loading).tick < loading.began.tick) {
            return {.step = Plan::Step::await_load, .loading = found->second};
        }
    }
    return {.step = has_room() ? Plan::Step::load : Plan::Step::await_room};
}

std::shared_ptr<Loading> CacheCore::begin(const Caller& caller, Instant now) {
    auto loading = std::make_shared<Loading>(
        Loading{.key = std::string(caller.key), .began = {++ticks_, now}, .may_store = caller.fresh});
    newest_[loading->key] = loading;
    running_.emplace(loading->began.tick, loading.get());
    return loading;
}

PairHash CacheCore::dependency(std::string_view entity, std::string_view key) const {
    if (!is_built_in(entity) && std::ranges::find(entities_, entity) == entities_.end()) {
        throw UsageError("the cache of " + quote(entities_.front()) + " does not hear " + quote(entity) +
                         "; add it to CacheOptions::depends_on");
    }
    check_key(key);
    return hash_of_pair(entity, key);
}

void CacheCore::finish(Loading& loading, Instant now, CacheEntries& dropped) {
    const Moment changed = last_change(loading);
    loading.done = true;
    // A loader that threw may not have got as far as naming what it read.
    loading.overlapped = (loading.error ? changes_.last_tick() : changed.tick) > loading.began.tick;
    const bool replica_may_trail =
        options_.replica_lag > Millis::zero() && loading.began.time - changed.time < bounded(options_.replica_lag);
    running_.erase(loading.began.tick);
    if (const auto found = newest_.find(loading.key); found != newest_.end() && found->second.get() == &loading) {
        newest_.erase(found);
    }
    forget_old_changes(now);
    if (loading.value && loading.may_store && !loading.overlapped && !replica_may_trail) {
        contents_.store(loading.key, loading.value, std::move(loading.named), expiry_of(loading), now, dropped);
    }
}

bool CacheCore::may_take(const Caller& caller, const Loading& loading) {
    return loading.began.tick > caller.arrived || (caller.fresh && !loading.overlapped);
}

Moment CacheCore::last_change(const Loading& loading) const {
    Moment last = changes_.last_change(hash_of_pair(entities_.front(), loading.key));
    for (const PairHash pair : loading.named) {
        if (const Moment changed = changes_.last_change(pair); changed.tick > last.tick) last = changed;
    }
    return last;
}

Instant CacheCore::expiry_of(const Loading& loading) {
    if (options_.ttl == Millis::zero()) return never;
    const double cut = options_.ttl_jitter * static_cast<double>(jitter_()) / std::minstd_rand::max();
    return loading.began.time + std::chrono::duration_cast<Duration>(bounded(options_.ttl) * (1 - cut));
}

void CacheCore::invalidate(std::string_view entity, std::string_view key, Instant now, CacheEntries& dropped) {
    if (entity == entities_.front()) contents_.drop_key(key, dropped);
    if (contents_.has_dependents()) contents_.drop_dependents(hash_of_pair(entity, key), dropped);
    if (running_.empty() && options_.replica_lag == Millis::zero()) return;
    forget_old_changes(now);
    changes_.add(hash_of_pair(entity, key), {++ticks_, now});
}

void CacheCore::clear(Instant now, CacheEntries& dropped) {
    contents_.drop_all(dropped);
    changes_.add_everything({++ticks_, now});
}

void CacheCore::forget_old_changes(Instant now) {
    const Moment oldest = running_.empty() ? Moment{ticks_ + 1, now} : running_.begin()->second->began;
    changes_.forget_before({oldest.tick, oldest.time - bounded(options_.replica_lag)});
}

CacheStats CacheCore::stats() {
    return {.hits = contents_.index().hits(),
            .misses = misses_,
            .bypasses = bypasses_,
            .evictions = contents_.evictions(),
            .entries = contents_.size()};
}

}  // namespace wipecast::detail
