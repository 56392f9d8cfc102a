// How a node starts and ends.

#include <tuple>

#include <wipecast/error.hpp>

#include "lib/os/thread.hpp"
#include "node/runtime/node.hpp"

namespace wipecast::detail {

void Node::start() {
    driver_thread_ = start_thread("wipecast-node", [self = shared_from_this()] { self->driver_.run(); });
    try {
        dispatch_thread_ = start_thread("wipecast-listen", [self = shared_from_this()] {
            self->dispatcher_.run();
            self->node_lock_->dispatch_thread = std::thread::id();  // The next thread may get the same id.
        });
    } catch (const Unavailable&) {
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

std::size_t Node::close(Millis timeout) {
    if (inherited()) return 0;
    Lock lock(node_lock_->mutex);
    dispatcher_.stop();
    driver_.begin_closing(BootClock::now() + bounded(timeout));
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
        driver_thread_.join();
        dispatch_thread_.join();
        return;
    }
    Registrations released;
    Lock lock(node_lock_->mutex);
    released = listeners_.take_all();
    dispatcher_.stop();
    driver_.begin_closing(BootClock::now() + bounded(drain_timeout_));
    driver_.on_dispatch_ended();
    lock.unlock();
    driver_thread_.join();
    notifier_.finish();
    dispatch_thread_.detach();
}

}  // namespace wipecast::detail
