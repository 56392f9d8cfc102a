#pragma once

#include <atomic>
#include <deque>
#include <exception>

#include "node/delivery/job_delivery.hpp"
#include "node/runtime/driver.hpp"
#include "node/runtime/listener_invoker.hpp"
#include "node/runtime/node_caches.hpp"

namespace wipecast::detail {

/// The dispatch thread: it takes jobs from the core, and notifications from callers, to the listeners.
class Dispatcher {
public:
    Dispatcher(Broadcaster& owner, std::uint64_t node_id, NodeLock& node_lock, Driver& driver, ListenerMap& listeners,
               NodeCaches& caches)
        : owner_(&owner),
          node_id_(node_id),
          node_lock_(&node_lock),
          driver_(&driver),
          listeners_(&listeners),
          caches_(&caches) {}

    /// The body of the thread. Returns after `stop` and the event in hand.
    void run();

    /// Delivers an event to this node alone, and throws what a listener threw. Called without the lock.
    void notify(const Event& event, bool with_static);

    /// Makes `run` return. Called under the lock.
    void stop() { stopping_ = true; }

private:
    struct Notification {
        const Event* event = nullptr;
        bool with_static = true;
        bool done = false;
        std::exception_ptr error{};
    };

    void run_job(const Job& job, std::unique_lock<std::mutex>& lock);
    /// Releases the lock, and returns without it.
    JobResult deliver(const Job& job, std::unique_lock<std::mutex>& lock);
    void deliver_events(const Job& job, JobDelivery& delivery, ListenerInvoker& invoker);
    std::exception_ptr deliver_notification(const Event& event, bool with_static);
    void deliver_built_in(ListenerInvoker& invoker, const Registrations& listeners, const Event& event);
    /// `threw` is null if the calls were cut short.
    void finish_clear_all(const Registrations& dropped, const std::vector<ListenerId>* threw);

    Broadcaster* owner_;
    std::uint64_t node_id_;
    NodeLock* node_lock_;
    Driver* driver_;
    ListenerMap* listeners_;
    NodeCaches* caches_;
    std::deque<Notification*> notifications_;
    std::atomic<bool> stopping_ = false;
    Event event_;  ///< Used for every event, so that its strings are seldom allocated.
};

}  // namespace wipecast::detail
