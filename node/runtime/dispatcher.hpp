#pragma once

#include <atomic>
#include <deque>
#include <exception>

#include "node/delivery/listener_map.hpp"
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

    /// The body of the thread. Returns when the node begins closing, after the event in hand.
    void run();

    /// Delivers an event to this node alone, and throws what a listener threw. Called without the lock.
    void notify(const Event& event, bool with_static);

    /// Under the lock, when the node begins closing.
    void stop() { stopping_ = true; }

private:
    struct Notification {
        const Event* event = nullptr;
        bool with_static = true;
        bool done = false;
        std::exception_ptr error{};
    };

    JobResult deliver_reset(const Job& job, const Registrations& listeners);
    JobResult deliver_events(const Job& job, Registrations& listeners, std::uint64_t version);
    std::exception_ptr deliver_notification(const Event& event, bool with_static);
    void deliver_built_in(ListenerInvoker& invoker, const Registrations& listeners, const Event& event);
    void finish_clear_all(const Registrations& dropped, const std::vector<ListenerId>& threw);
    [[nodiscard]] Registrations listeners_of(std::string_view entity);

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
