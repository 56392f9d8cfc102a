// How a node starts and ends.

#include <tuple>
#include <utility>

#include <wipecast/error.hpp>

#include "lib/os/thread.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {
namespace {

/// How long an exit waits for a listener or a callback, once the outbox has had its time.
constexpr Millis grace_at_exit{1000};

}  // namespace

void Node::start() {
    driver_thread_ = start_thread("wipecast-node", [self = shared_from_this()] { self->driver_.run(); });
    try {
        dispatch_thread_ = start_thread("wipecast-listen", [self = shared_from_this()] {
            self->dispatcher_.run();
            self->node_lock_->dispatch_thread = std::thread::id();  // The next thread may get the same id.
            const Lock lock(self->node_lock_->mutex);
            self->dispatcher_returned_ = true;
            self->node_lock_->changed.notify_all();
        });
    } catch (...) {
        close(Millis::zero());
        driver_thread_.join();
        throw;
    }
}

bool Node::closing() {
    if (inherited()) return true;
    const Lock lock(node_lock_->mutex);
    return core().closing();
}

void Node::begin_closing(Millis timeout) {
    if (inherited()) return;
    const Lock lock(node_lock_->mutex);
    dispatcher_.stop();
    driver_.begin_closing(BootClock::now() + bounded(timeout));
}

std::size_t Node::close(Millis timeout) {
    if (inherited()) return 0;
    begin_closing(timeout);
    Lock lock(node_lock_->mutex);
    if (node_lock_->inside_listener()) return core().unsent();
    node_lock_->changed.wait(lock, [&] { return driver_.finished(); });
    const std::size_t unsent = core().unsent();
    lock.unlock();
    notifier_.finish();
    return unsent;
}

void Node::release() {
    if (inherited()) {
        // Destroying the node would touch threads and sockets that only the parent has, so a child keeps it for ever.
        std::ignore = new std::shared_ptr<Node>(shared_from_this());
        return;
    }
    if (!node_lock_->inside_listener()) {
        close(drain_timeout_);
        join(driver_thread_);
        join(dispatch_thread_);
        return;
    }
    Registrations released;
    Lock lock(node_lock_->mutex);
    released = listeners_.take_all();
    dispatcher_.stop();
    driver_.begin_closing(BootClock::now() + bounded(drain_timeout_));
    driver_.on_dispatch_ended();
    lock.unlock();
    join(driver_thread_);
    notifier_.finish();
    dispatch_thread_.detach();
}

void Node::join(std::thread& thread) {
    Lock lock(node_lock_->mutex);
    if (!thread.joinable()) return;
    std::thread taken = std::move(thread);
    lock.unlock();
    taken.join();
}

void Node::begin_closing_at_exit() {
    if (!core().closing()) closed_by_exit_ = true;
    driver_.begin_closing(BootClock::now() + bounded(drain_timeout_));
}

bool Node::close_at_exit() {
    if (inherited()) return true;
    Lock lock(node_lock_->mutex);
    dispatcher_.stop();
    begin_closing_at_exit();
    const bool listener_exits = node_lock_->inside_listener();
    if (listener_exits) driver_.on_dispatch_ended();
    node_lock_->changed.wait(lock, [&] { return driver_.finished(); });
    const bool listeners_ended =
        !listener_exits && node_lock_->changed.wait_for(lock, grace_at_exit, [&] { return dispatcher_returned_; });
    lock.unlock();
    join(driver_thread_);
    if (listeners_ended) join(dispatch_thread_);
    return notifier_.finish(grace_at_exit) && listeners_ended;
}

void Node::begin_last_exit() {
    notifier_.mute();
    const Lock lock(node_lock_->mutex);
    begin_closing_at_exit();
    driver_.on_dispatch_ended();
}

void Node::finish_last_exit() {
    Lock lock(node_lock_->mutex);
    node_lock_->changed.wait(lock, [&] { return driver_.finished(); });
    const bool listeners_ended = dispatcher_returned_;
    lock.unlock();
    join(driver_thread_);
    if (listeners_ended) join(dispatch_thread_);
    notifier_.finish(grace_at_exit);
}

Ticket Node::announce_when_closed(Lock& lock, std::string_view entity, PackedEvent event) {
    if (!closed_by_exit_ || !successor_) return {};
    lock.unlock();
    try {
        const std::shared_ptr<Node> successor = successor_();
        return successor.get() == this ? Ticket() : successor->announce(entity, event);
    } catch (const Unavailable&) {
        return {};  // The caller is probably a destructor, which must not throw.
    }
}

}  // namespace wipecast::detail
