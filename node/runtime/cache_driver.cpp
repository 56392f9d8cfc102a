#include "node/runtime/cache_driver.hpp"

#include <algorithm>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/os/random.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

/// A loader that this thread is inside.
class LoaderFrame {
public:
    LoaderFrame(const CacheDriver& cache, std::string_view key)
        : cache_(&cache), key_(key), outer_(std::exchange(innermost, this)) {}
    ~LoaderFrame() { innermost = outer_; }
    LoaderFrame(const LoaderFrame&) = delete;
    LoaderFrame& operator=(const LoaderFrame&) = delete;

    static bool any() { return innermost != nullptr; }
    static bool is_loading(const CacheDriver& cache, std::string_view key) {
        for (const LoaderFrame* frame = innermost; frame != nullptr; frame = frame->outer_) {
            if (frame->cache_ == &cache && frame->key_ == key) return true;
        }
        return false;
    }

private:
    static inline thread_local const LoaderFrame* innermost = nullptr;
    const CacheDriver* cache_;
    std::string_view key_;
    const LoaderFrame* outer_;
};

CachedValue outcome_of(const Loading& loading) {
    if (loading.error) std::rethrow_exception(loading.error);
    return loading.value;
}

}  // namespace

CacheDriver::CacheDriver(std::shared_ptr<Node> node, std::string_view entity, const CacheOptions& options)
    : fork_(node->fork_guard()),
      core_(entity, options, random_id()),
      node_(std::move(node)),
      shared_(&node_->caches()),
      registration_(std::make_shared<Registration>()) {
    if (inherited()) return;
    registration_->kind = Registration::Kind::cache;
    registration_->entities = core_.entities();
    std::ranges::sort(registration_->entities);
    node_->add(registration_);
    std::vector<std::shared_ptr<const FreshUntil>> freshness = node_->freshness_of(*registration_);
    // An event applied before this was written to the database before any of our loads.
    const Lock lock(shared_->mutex);
    core_.open(std::move(freshness), BootClock::now());
    shared_->group.add(core_);
    ++shared_->count;
}

CacheDriver::~CacheDriver() {
    node_->remove(registration_);
    const Lock lock(shared_->mutex);
    shared_->group.remove(core_);
    --shared_->count;
}

CachedValue CacheDriver::miss(Caller& caller, UntypedCache::Loader loader) {
    check_key(caller.key);
    if (LoaderFrame::is_loading(*this, caller.key)) {
        throw UsageError("the loader of " + quote(caller.key) + " in the cache of " + quote(core_.entities().front()) +
                         " asked for its own key");
    }
    if (inherited()) return call(loader, caller.key, nullptr);
    while (true) {
        Plan plan;  // It may hold the last reference to a value, so it outlasts the lock.
        Lock lock(shared_->mutex);
        plan = core_.plan(caller, BootClock::now());
        if (plan.step == Plan::Step::hit) return std::move(plan.value);
        if (plan.step == Plan::Step::load || !await(lock, plan)) return run(lock, caller, loader);
        if (plan.loading && CacheCore::may_take(caller, *plan.loading)) return outcome_of(*plan.loading);
    }
}

bool CacheDriver::await(Lock& lock, const Plan& plan) {
    const Waits::Wait wait{.cache = &core_, .loading = plan.loading.get()};
    // The load may be waiting for a receipt that waits for this listener.
    if (node_->inside_listener() || (LoaderFrame::any() && !shared_->waits.could_end(wait))) return false;
    shared_->waits.waits(wait);
    if (plan.loading) {
        signal_of(*plan.loading).wait(lock, [&] { return plan.loading->done; });
    } else {
        room_made_.wait(lock);
    }
    shared_->waits.has_waited();
    return true;
}

CachedValue CacheDriver::run(Lock& lock, const Caller& caller, UntypedCache::Loader loader) {
    const std::shared_ptr<Loading> loading = core_.begin(caller, BootClock::now());
    shared_->waits.runs(*loading);
    lock.unlock();
    try {
        loading->value = call(loader, caller.key, loading.get());
    } catch (...) {
        loading->error = std::current_exception();
    }
    if (inherited()) return outcome_of(*loading);  // The loader forked, and this is the child.
    CacheEntries dropped;
    lock.lock();
    shared_->waits.has_run(*loading);
    core_.finish(*loading, BootClock::now(), dropped);
    lock.unlock();
    signal_of(*loading).notify_all();
    room_made_.notify_all();
    return outcome_of(*loading);
}

CachedValue CacheDriver::call(UntypedCache::Loader loader, std::string_view key, Loading* loading) {
    const LoaderFrame frame(*this, key);
    Load load(*this, loading);
    return loader.call(loader.state, key, load);
}

void CacheDriver::add_dependency(Loading* loading, std::string_view entity, std::string_view key) {
    const PairHash pair = core_.dependency(entity, key);
    if (loading == nullptr || inherited()) return;
    const Lock lock(shared_->mutex);
    loading->named.push_back(pair);
}

void CacheDriver::forbid_storing(Loading* loading) {
    if (loading == nullptr || inherited()) return;
    const Lock lock(shared_->mutex);
    loading->may_store = false;
}

CachedValue CacheDriver::peek(std::string_view key) {
    Caller caller{.key = key};
    return inherited() ? nullptr : core_.look(caller, BootClock::now(), false);
}

Ticket CacheDriver::invalidate(std::string_view key) {
    return node_->announce(core_.entities().front(), static_cast<std::uint8_t>(Action::update), key);
}

CacheStats CacheDriver::stats() {
    if (inherited()) return {};
    const Lock lock(shared_->mutex);
    return core_.stats();
}

}  // namespace wipecast::detail
