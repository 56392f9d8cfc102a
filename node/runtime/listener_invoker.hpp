#pragma once

#include <exception>
#include <vector>

#include "node/delivery/registration.hpp"
#include "node/runtime/node_lock.hpp"

namespace wipecast::detail {

/// Calls listeners on the dispatch thread, with no lock held: it picks the method that an event or a reset means to
/// each, keeps a call from overlapping the listener's removal, and gathers what they throw.
/// A listener that it has called must outlive it.
class ListenerInvoker {
public:
    ListenerInvoker(Broadcaster& owner, NodeLock& node_lock) : owner_(&owner), node_lock_(&node_lock) {}
    ~ListenerInvoker() { leave(); }
    ListenerInvoker(const ListenerInvoker&) = delete;
    ListenerInvoker& operator=(const ListenerInvoker&) = delete;

    /// For an entity that is not built in. This is the path of nearly every event.
    [[gnu::always_inline]] void call(const Registrations& listeners, const Event& event) {
        for (const std::shared_ptr<Registration>& each : listeners) {
            attempt(*each, [&, &listener = *each] {
                listener.listener ? listener.listener->on_entity_change(*owner_, event) : listener.on_event(event);
            });
        }
    }
    void call_built_in(Registration& listener, const Event& event);
    void call_reset(const Registrations& listeners, const Reset& reset) {
        for (const std::shared_ptr<Registration>& listener : listeners) call_reset(*listener, reset);
    }

    [[nodiscard]] const std::vector<ListenerId>& threw() const { return threw_; }
    [[nodiscard]] const std::exception_ptr& first_error() const { return first_error_; }
    /// The message of the first exception.
    [[nodiscard]] std::string trouble() const;

private:
    template <typename Call>
    void attempt(Registration& listener, const Call& call) {
        // A lone listener stays entered for a whole batch, which saves two atomic writes an event.
        if (entered_ != &listener) enter(listener);
        if (!listener.active) {
            leave();
            return;
        }
        try {
            call();
        } catch (...) {
            if (!first_error_) first_error_ = std::current_exception();
            threw_.push_back(listener.id);
        }
    }

    void call_reset(Registration& listener, const Reset& reset);
    void enter(Registration& listener);
    void leave();

    Broadcaster* owner_;
    NodeLock* node_lock_;
    Registration* entered_ = nullptr;
    std::vector<ListenerId> threw_;
    std::exception_ptr first_error_;
};

}  // namespace wipecast::detail
