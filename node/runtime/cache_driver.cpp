#include "node/runtime/cache_driver.hpp"

#include <algorithm>
#include <utility>

namespace wipecast::detail {

namespace {

std::uint64_t& next_draw() {
    thread_local std::uint64_t draw = 0;
    // Or else threads that read only a few keys each would all make the same choices.
    if (draw == 0) draw = quick_hash({}, BootClock::now().time_since_epoch().count());
    return draw;
}

}  // namespace

CacheDriver::CacheDriver(std::shared_ptr<Node> node, std::string_view entity, const CacheOptions& options)
    : node_(std::move(node)),
      registration_(std::make_shared<Registration>()),
      core_(
          entity, options, node_->caches().group.commons(),
          [this](std::string text) { node_->report({Diagnostic::Level::warning, std::move(text), Code::usage}); },
          node_->fork_guard()) {
    registration_->kind = Registration::Kind::cache;
    registration_->entities = core_.entities();
    std::ranges::sort(registration_->entities);
}

std::shared_ptr<CacheDriver> CacheDriver::make(std::shared_ptr<Node> node, std::string_view entity,
                                               const CacheOptions& options) {
    return {new CacheDriver(std::move(node), entity, options), [](const CacheDriver* driver) {
                if (!driver->inherited()) delete driver;
            }};
}

void CacheDriver::open(bool wait) try {
    if (inherited()) return;
    NodeCaches& caches = node_->caches();
    caches.collector.add(core_);
    node_->add(registration_, wait ? Node::Wait::for_broker : Node::Wait::no);
    core_.open(node_->freshness_of(*registration_));
    counted_ = true;
    ++caches.count;
    // An event applied before this was written to the database before any of our loads.
    caches.group.add(core_, BootClock::now());
} catch (...) {
    close();
    throw;
}

void CacheDriver::close() noexcept {
    if (inherited()) return;
    NodeCaches& caches = node_->caches();
    node_->remove(registration_);
    caches.group.remove(core_, BootClock::now());
    if (counted_) --caches.count;
    caches.collector.remove(core_);
    for (Garbage garbage; core_.collect(garbage);) garbage = {};
}

CachedValue CacheDriver::peek(std::string_view key, Load* parent, Handle* handle) {
    return inherited() ? nullptr : core_.peek(key, LoaderFrame::parent(parent).get(), BootClock::now(), handle);
}

void CacheDriver::verify(double share, Verifier::Equal equal) {
    if (!inherited()) core_.verifier().set(share, std::move(equal));
}

bool CacheDriver::is_to_verify() {
    if (core_.verifier().picks(next_draw())) return true;
    ++next_draw();
    return false;
}

std::uint64_t CacheDriver::draw() { return core_.verifier().is_on() ? next_draw()++ : 0; }

Ticket CacheDriver::invalidate(std::string_view key) {
    return node_->announce(core_.entities().front(), {static_cast<std::uint8_t>(Action::update), key});
}

bool CacheDriver::may_wait() const {
    // The load may be waiting for a receipt that waits for this listener, or be further down this thread's stack.
    return !node_->inside_listener() && !LoaderFrame::inside_callback();
}

}  // namespace wipecast::detail
