#include <tuple>
#include <utility>

#include <wipecast/cache.hpp>

#include "node/runtime/cache_driver.hpp"

namespace wipecast {

struct NodeAccess {
    static const std::shared_ptr<detail::Node>& of(const Broadcaster& node) { return node.node_; }
};

void Load::depends_on(std::string_view entity, std::string_view key) { cache_->add_dependency(loading_, entity, key); }

void Load::dont_store() { cache_->forbid_storing(loading_); }

namespace detail {

UntypedCache::UntypedCache(Broadcaster& node, std::string_view entity, const CacheOptions& options)
    : driver_(std::make_unique<CacheDriver>(NodeAccess::of(node), entity, options)) {}

UntypedCache::~UntypedCache() {
    // In a forked child, a thread of the parent may have been halfway through a change.
    if (driver_ && driver_->inherited()) std::ignore = driver_.release();
}

UntypedCache::UntypedCache(UntypedCache&& other) noexcept = default;

UntypedCache& UntypedCache::operator=(UntypedCache&& other) noexcept {
    UntypedCache taken(std::move(other));
    driver_.swap(taken.driver_);
    return *this;
}

UntypedCache::Value UntypedCache::get(std::string_view key, Loader loader) { return driver_->get(key, loader); }

UntypedCache::Value UntypedCache::peek(std::string_view key) const { return driver_->peek(key); }

Ticket UntypedCache::invalidate(std::string_view key) { return driver_->invalidate(key); }

bool UntypedCache::fresh() const { return driver_->fresh(); }

CacheStats UntypedCache::stats() const { return driver_->stats(); }

}  // namespace detail

}  // namespace wipecast
