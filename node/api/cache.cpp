#include <utility>

#include <wipecast/cache.hpp>

#include "node/api/node_access.hpp"
#include "node/runtime/cache_driver.hpp"
#include "node/runtime/lookup_driver.hpp"

namespace wipecast::detail {

namespace {

/// Apart from `get`, so that a hit sets up none of this.
[[gnu::noinline]] CachedValue get_missed(CacheDriver& cache, std::string_view key, UntypedCache::Loader loader) {
    LookupDriver lookup(cache);
    lookup.start(key);
    return lookup.run([&](Loading& loading) { loading.value = loader.call(loader.state, key, loading); })
        .outcome()
        .value;
}

}  // namespace

UntypedCache::UntypedCache(Broadcaster& node, std::string_view entity, const CacheOptions& options, bool wait)
    : driver_(CacheDriver::make(NodeAccess::of(node), entity, options)) {
    driver_->open(wait);
}

UntypedCache::~UntypedCache() {
    if (driver_) driver_->close();
}

UntypedCache::UntypedCache(UntypedCache&& other) noexcept = default;

UntypedCache& UntypedCache::operator=(UntypedCache&& other) noexcept {
    UntypedCache taken(std::move(other));
    driver_.swap(taken.driver_);
    return *this;
}

[[gnu::flatten]] CachedValue UntypedCache::get(std::string_view key, Loader loader) {
    CachedValue value = driver_->hit(key, nullptr);
    if (!value) value = get_missed(*driver_, key, loader);
    return value;
}

std::vector<CachedValue> UntypedCache::get_many(Keys keys, const std::function<void(UntypedBatch)>& loader) {
    LookupDriver lookup(*driver_);
    lookup.start(std::move(keys));
    return lookup.run([&](Loading&) { loader({&lookup}); }).values();
}

UntypedLookup UntypedCache::lookup(std::string_view key, Load* parent) {
    if (CachedValue value = driver_->hit(key, parent)) return UntypedLookup(std::move(value));
    auto lookup = std::make_shared<LookupDriver>(driver_, parent);
    lookup->start(key);
    return UntypedLookup(std::move(lookup));
}

UntypedLookup UntypedCache::lookup_many(Keys keys, Load* parent) {
    auto lookup = std::make_shared<LookupDriver>(driver_, parent);
    lookup->start(std::move(keys));
    return UntypedLookup(std::move(lookup));
}

CachedValue UntypedCache::peek(std::string_view key, Load* parent) const { return driver_->peek(key, parent); }

void UntypedCache::verify(double share, std::function<bool(const void*, const void*)> equal) {
    driver_->verify(share, std::move(equal));
}

Ticket UntypedCache::invalidate(std::string_view key) { return driver_->invalidate(key); }

bool UntypedCache::fresh() const { return driver_->fresh(); }

CacheStats UntypedCache::stats() const { return driver_->stats(); }

}  // namespace wipecast::detail
