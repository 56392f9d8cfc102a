#include "node/cache/cache_core.hpp"

#include <cmath>
#include <new>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

CacheCore::CacheCore(std::string_view entity, CacheOptions options, CacheCommons& commons, Warn warn, ForkGuard fork)
    : fork_(fork),
      max_stale_(bounded(options.max_stale)),
      seed_(commons.seed),
      entity_hash_(hash(entity)),
      entities_{std::string(entity)},
      options_(std::move(options)),
      waits_(&commons.waits),
      storage_({options_.max_entries, options_.max_bytes}),
      changes_(bounded(options_.replica_lag)),
      loads_(changes_),
      places_(options_.max_loads),
      warn_(std::move(warn)) {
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
    constexpr std::size_t least_max_bytes = 1024;
    if (options_.max_bytes != 0 && options_.max_bytes < least_max_bytes) {
        const std::string given = std::to_string(options_.max_bytes);
        throw InvalidInput("max_bytes is " + given +
                           " bytes, and an entry needs room for its key, value and records; " + "give at least " +
                           std::to_string(least_max_bytes) + ", or " + given + " << 20 for MiB");
    }
}

CachedValue CacheCore::look(Read& read, Loading* parent, Instant now, bool count_hit) {
    const Instant until = fresh_until();
    read.fresh = now < until;
    return now < serve_until(until) ? find(read, parent, now, count_hit) : nullptr;
}

CachedValue CacheCore::find(Read& read, Loading* parent, Instant now, bool count_hit) {
    Provenance provenance{.wants_named = parent != nullptr};
    CachedValue value = storage_.find(read.key, read.hash, now, count_hit, provenance);
    read.handle = provenance.handle;
    if (value && parent != nullptr) {
        parent->inherit(*this, pair_of_own(read.hash),
                        {.named = std::move(provenance.named), .expires = provenance.expires, .may_store = read.fresh});
    }
    return value;
}

CachedValue CacheCore::peek(std::string_view key, Loading* parent, Instant now, Handle* handle) {
    Read read{.key = key, .hash = hash(key)};
    CachedValue value = look(read, parent, now, false);
    if (!value && parent != nullptr) parent->inherit(*this, pair_of_own(read.hash), {.may_store = read.fresh});
    if (handle != nullptr) *handle = read.handle;
    return value;
}

void CacheCore::plan(Read& read, Loading* parent, bool may_wait, const std::function<std::shared_ptr<Loading>()>& make,
                     Instant now) {
    LoadTable::Locked loads(loads_, read.hash);
    if (read.to_verify) {
        // Another's load may have read the row before the entry's did.
        std::shared_ptr<Loading> loading = make();
        loading->verifies = true;
        loads.add(*loading, now);
        read.own = std::move(loading);
        return;
    }
    // A load stores its value before it leaves the table, so we cannot miss both.
    if (read.fresh) read.value = find(read, parent, now, read.arrived == 0);
    read.done = read.value != nullptr;
    if (read.done) return;
    if (read.arrived == 0) loads.arrive(read);
    const auto suits = [&](const Loading& loading) { return is_worth_joining(read, loading, now); };
    if (Loading* other = may_wait ? loads.newest(read, std::cref(suits)) : nullptr) {
        loads.join(read, *other);
        bool could_end = false;
        try {
            could_end = parent == nullptr || waits_->add(*parent, *other);
        } catch (const std::bad_alloc&) {  // In doubt, it does not wait.
        }
        if (could_end) return;
        loads.leave(read);
        read.awaited = nullptr;
    }
    std::shared_ptr<Loading> loading = make();
    if (!read.fresh) loading->adopt({}, {.may_store = false});
    loads.add(*loading, now);
    read.own = std::move(loading);
}

bool CacheCore::is_worth_joining(const Read& read, const Loading& loading, Instant now) const {
    if (read.caller->blocking && !loading.blocking) return false;
    if (options_.ttl > Millis::zero() && now - loading.began.time >= bounded(options_.ttl)) return false;
    // An unfresh caller waits even for a load that it cannot take, so the database sees one at a time.
    if (loading.tick > read.arrived || loading.runner().needs_place || changes_.none_since(loading.began.epoch)) {
        return true;
    }
    return loading.inspect([&](const Terms& terms) {
        return changes_.last_change(pair_of_own(read.hash), terms.named).epoch <= loading.began.epoch;
    });
}

bool CacheCore::end_wait(Read& read, const Loading* parent, bool regardless) noexcept {
    {
        LoadTable::Locked loads(loads_, read.hash);
        if (read.is_waiting && !regardless) return false;
        loads.leave(read);
    }
    if (parent != nullptr) waits_->remove(*parent, *read.awaited);
    read.awaited = nullptr;
    return true;
}

void CacheCore::begin(Loading& loading, Instant now) noexcept {
    LoadTable::Locked(loads_, loading.hash).begin(loading, now);
}

void CacheCore::finish(Loading& loading, Instant now, Aftermath& aftermath) noexcept {
    Terms& terms = loading.seal();
    terms.expires = std::min(terms.expires, expiry_of(loading));
    if (loading.value && !loading.error && !loading.verifies && now < terms.expires) {
        const NewEntry entry{loading.key, loading.hash, loading.value, terms.named, terms.expires, loading.bytes()};
        if (options_.max_bytes != 0) check_size(entry);
        const auto is_current = [&] { return review(loading, terms) && !closed_; };
        loading.handle = storage_.store(entry, std::cref(is_current), now, aftermath.dropped);
    }
    LoadTable::Locked loads(loads_, loading.hash);
    // Again, since a caller may have joined it after an eviction that came after the store.
    review(loading, terms);
    loads.remove(loading, true, aftermath);
}

void CacheCore::check_size(const NewEntry& entry) noexcept {
    const auto is_first = [](std::atomic<bool>& warned) { return !warned && !warned.exchange(true); };
    if (entry.value_bytes == 0 && is_first(warned_of_no_size_)) {
        warn_once("", [&] {
            return "the cache of " + quote(entities_.front()) + " has max_bytes, but a loader did not call " +
                   (strict_ ? "bytes on its load" : "Load::bytes") + ", so its value counts for nothing";
        });
    }
    if (entry.bytes() > options_.max_bytes && is_first(warned_of_large_size_)) {
        warn_once("\t", [&] {
            return "the cache of " + quote(entities_.front()) + " does not store " + quote(entry.key) +
                   ", which takes " + std::to_string(entry.bytes()) + " bytes: max_bytes is " +
                   std::to_string(options_.max_bytes);
        });
    }
}

bool CacheCore::review(const Loading& loading, Terms& terms) const {
    const bool has_lag = options_.replica_lag > Millis::zero();
    const bool saw_evictions = !changes_.none_since(loading.began.epoch);
    // A loader that threw may not have got as far as naming what it read.
    if (saw_evictions && loading.error) terms.overlapped = true;
    if (saw_evictions || has_lag) {
        const Moment changed = changes_.last_change(pair_of_own(loading.hash), terms.named);
        if (changed.epoch > loading.began.epoch) terms.overlapped = true;
        if (has_lag && changed.time > loading.began.time - bounded(options_.replica_lag)) terms.may_store = false;
    }
    return terms.may_store && !terms.overlapped;
}

Instant CacheCore::expiry_of(const Loading& loading) const {
    if (options_.ttl == Millis::zero()) return never;
    const std::uint64_t drawn = quick_hash({}, loading.hash + loading.tick);
    const double cut = options_.ttl_jitter * std::ldexp(static_cast<double>(drawn), -64);
    return loading.began.time + std::chrono::duration_cast<Duration>(bounded(options_.ttl) * (1 - cut));
}

void CacheCore::abandon(Loading& loading, Aftermath& aftermath) noexcept {
    loading.seal();
    LoadTable::Locked(loads_, loading.hash).remove(loading, false, aftermath);
}

void CacheCore::compare(const Read& read, Instant now) noexcept {
    try {
        if (verifier_.differs(read.to_verify.get(), read.value.get())) {
            verifier_.suspect(read.key, read.verified_generation, now);
        }
    } catch (const std::bad_alloc&) {  // A later hit will tell.
    } catch (...) {
        warn_once("\r", [&] {
            return "the cache of " + quote(entities_.front()) + " could not verify " + quote(read.key) +
                   ", as the comparison threw";
        });
    }
}

std::vector<std::string> CacheCore::take_unannounced(Grace grace, Instant now) {
    // While the node is not fresh, an event may be any time on its way.
    const bool is_in_touch = fresh(now) && grace.from != never;
    verifier_.restart_waits(is_in_touch ? grace.from : now);
    std::vector<std::string> keys;
    for (Verifier::Suspect& suspect : verifier_.take_due(grace.length + bounded(options_.replica_lag), now)) {
        if (!storage_.holds(suspect.key, hash(suspect.key), suspect.generation, now)) continue;
        keys.push_back(std::move(suspect.key));
        verifier_.count_unannounced();
    }
    return keys;
}

bool CacheCore::hears(std::string_view entity) const {
    return std::ranges::find(entities_, entity) != entities_.end() || is_built_in(entity);
}

PairHash CacheCore::dependency(std::string_view entity, std::string_view key) const {
    if (!hears(entity)) {
        throw UsageError("the cache of " + quote(entities_.front()) + " does not hear " + quote(entity) +
                         "; add it to " + (strict_ ? "its " : "") + depends_on_option());
    }
    check_key(key);
    return pair_of(hash(entity), hash(key));
}

bool CacheCore::check_hears(const CacheCore& inner) noexcept {
    const auto unheard = std::ranges::find_if(inner.entities_, [&](const std::string& name) { return !hears(name); });
    const bool same_node = inner.waits_ == waits_;
    if (same_node && unheard == inner.entities_.end()) return true;
    warn_once(inner.entities_.front(), [&] {
        return "a loader of the cache of " + quote(entities_.front()) + " reads the cache of " +
               quote(inner.entities_.front()) +
               (strict_ ? ", so its values are not stored: " : ", and what it stores may go stale: ") +
               (same_node ? "add " + quote(*unheard) + " to its " + depends_on_option()
                          : std::string("make both on one Broadcaster"));
    });
    return false;
}

void CacheCore::warn_once(std::string_view topic, const std::function<std::string()>& text) noexcept {
    try {
        const std::lock_guard lock(warnings_mutex_);
        if (warned_of_.contains(topic)) return;
        warn_(text());
        warned_of_.emplace(topic);
    } catch (const std::bad_alloc&) {  // It is said the next time.
    }
}

bool CacheCore::drop(KeyHash entity, std::span<const PairHash> pairs, std::vector<CachedValue>* dropped) noexcept {
    if (pairs.empty()) return storage_.drop_all();
    bool left_garbage = storage_.drop_dependents(pairs);
    if (entity != entity_hash_) return left_garbage;
    std::array<KeyHash, 16> keys{};
    for (std::size_t count = 0; !pairs.empty(); pairs = pairs.subspan(count)) {
        count = std::min(pairs.size(), keys.size());
        for (std::size_t index = 0; index < count; ++index) keys[index] = key_of(pairs[index], entity);
        const std::span some(keys.data(), count);
        if (count > 1) storage_.prefetch_for_drops(some);
        for (const KeyHash key : some) left_garbage = storage_.drop_key(key, dropped) || left_garbage;
    }
    return storage_.take_sparse() || left_garbage;
}

void CacheCore::end_eviction(Instant now) noexcept {
    changes_.end_eviction(now, [this] { return loads_.oldest(); });
}

CacheStats CacheCore::stats(Storage::Tally tally) {
    const Storage::Totals totals = storage_.totals(tally);
    return {.hits = totals.hits,
            .misses = loads_.misses(),
            .bypasses = loads_.bypasses(),
            .evictions = totals.evictions,
            .entries = totals.held.entries,
            .bytes = totals.held.bytes,
            .verified = verifier_.verified(),
            .unannounced = verifier_.unannounced()};
}

}  // namespace wipecast::detail
