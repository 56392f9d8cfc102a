#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/event.hpp>
#include <wipecast/listener.hpp>
#include <wipecast/options.hpp>
#include <wipecast/status.hpp>
#include <wipecast/subscription.hpp>
#include <wipecast/ticket.hpp>

namespace wipecast {

using EventHandler = std::function<void(const Event&)>;
using ResetHandler = std::function<void(const Reset&)>;

/// One node of the cluster: it announces events, and routes those of its entities to its listeners.
/// It connects in the background, so it may start before the broker, and it reconnects by itself.
/// Threads: every member is safe from any thread, and from inside a listener.
/// Errors: an entity or key beyond the limits in limits.hpp throws InvalidInput, and nothing is done.
class Broadcaster {
public:
    /// Errors: InvalidInput for a bad option; Unavailable if the process is short of descriptors or threads.
    /// An absent broker is no error.
    explicit Broadcaster(const Options& options = {});
    /// Closes, waiting `Options::drain_timeout` at most for the outbox.
    ~Broadcaster();
    Broadcaster(const Broadcaster&) = delete;
    Broadcaster& operator=(const Broadcaster&) = delete;
    Broadcaster(Broadcaster&&) = delete;
    Broadcaster& operator=(Broadcaster&&) = delete;

    /// The one shared node for `options.broker` and `options.name`, made from `options` on first use or after it was
    /// closed. It lasts until then, or until the program exits, which sends what was announced, even by the destructor
    /// of a global.
    [[nodiscard]] static std::shared_ptr<Broadcaster> instance(const Options& options = {});

    /// Queues an event for every subscribed node, this one included, and returns. Write to your database first.
    Ticket announce(std::string_view entity, Action action, std::string_view key);
    /// Queues a reset of `entity` on every subscribed node.
    Ticket announce_reset(std::string_view entity);
    /// Call it after a commit to guarded `entities`. Once the receipt has settled, no read through a Cache returns an
    /// older value. It settles when their sources have caught up and the nodes have applied that; or, with the code
    /// `source_lagging`, when no node can be fresh without it. An entity that has no guard gets it refused.
    /// Errors: InvalidInput unless there are 1 to 1,024 entities.
    Ticket sync(const std::vector<std::string>& entities);

    // Registering is a barrier: every event accepted after it returns is delivered. It waits for the broker, one lease
    // at most (1 s before the first contact); if that is not enough, the listener gets a reset once it is confirmed.
    // After one wait in vain, no registration waits until the broker has answered.

    /// Hears one entity. An event or reset of a built-in entity arrives as a reset of this one. Survives `all`.
    Subscription on(std::string_view entity, EventHandler on_event, ResetHandler on_reset);
    /// Hears `entities`, or every entity if there are none, and the built-in ones as plain events. Survives `all`.
    Subscription watch(const std::vector<std::string>& entities, EventHandler on_event, ResetHandler on_reset);

    /// These two return at once. Unless the node hears the entities already, the subscription is not fresh until the
    /// broker has confirmed it and `on_reset` has run. The callbacks may run before the call returns.
    Subscription on(std::string_view entity, EventHandler on_event, ResetHandler on_reset, NoWait /*tag*/);
    Subscription watch(const std::vector<std::string>& entities, EventHandler on_event, ResetHandler on_reset,
                       NoWait /*tag*/);

    /// Registers for `entities` and the built-in ones; blank names are skipped. Returns false, and changes nothing, if
    /// the listener is registered already or the node is closed. An event of `all` unregisters it.
    bool register_listener(std::shared_ptr<Listener> listener, const std::vector<std::string>& entities);
    /// The same, but it is called after the normal listeners and survives `all`.
    bool register_static_listener(std::shared_ptr<Listener> listener, const std::vector<std::string>& entities);
    /// On return the listener is not running and is never called again (from inside a listener: never called again).
    /// Returns false if it was not registered.
    bool unregister_listener(const std::shared_ptr<Listener>& listener);

    /// Delivers an event to this node alone, and returns when its listeners have run. If any throws, the others are
    /// still called and the first exception is thrown here; there is no retry. Does nothing on a closed node.
    void notify(std::string_view entity, Action action, std::string_view key);
    /// The same, leaving out the static listeners.
    void notify_non_static(std::string_view entity, Action action, std::string_view key);
    void notify_clear_all();
    void notify_project_schema(std::string_view project);
    void notify_project_data(std::string_view project);
    void notify_project_acl(std::string_view project);

    /// True only if every event of `entity`, and of the built-in ones, accepted more than one lease ago has been
    /// applied or covered by a reset. False if the node does not subscribe to it.
    [[nodiscard]] bool fresh(std::string_view entity) const;
    /// Waits until the node has reached a broker and is fresh for everything that it subscribes to. An observer is
    /// never fresh, so there it waits until the subscriptions are confirmed. Throws UsageError inside a listener.
    [[nodiscard]] bool wait_fresh(std::chrono::milliseconds timeout) const;

    /// Asks the broker: of a list the leader, while a single one may answer that it stands by.
    /// Errors: Unavailable, naming the address, if it refuses or `timeout` passes.
    [[nodiscard]] Status status(std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;
    /// The broker's latest failure records, oldest first. Errors: as for `status`.
    [[nodiscard]] std::vector<Failure> failures(std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;

    /// Calls `take`, on this thread, for each matching event that the broker's log holds now, oldest first.
    /// Errors: as for `status`; `timeout` is for each part of the answer.
    void read_log(const LogFilter& filter, const std::function<void(const LoggedEvent&)>& take,
                  std::chrono::milliseconds timeout = std::chrono::seconds(10)) const;

    /// Has the broker forget a durable node that is gone for good, so that receipts no longer name it.
    /// Errors: as for `status`; the code is `not_found` if there is none, and `usage` if it is running.
    void forget(std::string_view name, std::chrono::milliseconds timeout = std::chrono::seconds(10));

    /// Ends delivery after the event in hand, waits up to `timeout` for the outbox to drain, and leaves the cluster.
    /// Returns how many announcements the broker had not accepted. Inside a listener it only begins closing, and
    /// returns how many are waiting. Afterwards the node is never fresh, and new tickets say `closed`.
    std::size_t close(std::chrono::milliseconds timeout);
    /// The same, with `Options::drain_timeout`.
    std::size_t close();

    [[nodiscard]] const std::string& name() const;

private:
    friend struct NodeAccess;
    std::shared_ptr<detail::Node> node_;
};

}  // namespace wipecast
