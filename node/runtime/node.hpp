#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "node/runtime/dispatcher.hpp"

namespace wipecast::detail {

/// All that stands behind a Broadcaster. Its threads, subscriptions and caches share it, so it may outlive its owner.
/// Every member is safe from any thread. In a forked child each acts as on a closed node, and takes no lock.
class Node : public std::enable_shared_from_this<Node> {
public:
    /// Throws InvalidInput for a bad option.
    Node(Broadcaster& owner, const Options& options);
    /// Starts the threads.
    void start();

    /// By reference, since copying it from one stack frame to the next stalls the processor.
    Ticket announce(std::string_view entity, const PackedEvent& event);
    Ticket sync(std::vector<std::string> entities);
    /// Calls `use` under the lock; in a forked child, not at all.
    void with_sources(const std::function<void(Sources&)>& use);
    void notify(std::string_view entity, Action action, std::string_view key, bool with_static);

    enum class Wait : std::uint8_t {
        for_broker,  ///< Wait for the barrier.
        no,          ///< Return at once. What the broker has yet to confirm is reset when it does.
    };
    /// Registers. False if its listener is registered already, or the node is closing.
    bool add(const std::shared_ptr<Registration>& registration, Wait wait = Wait::for_broker);
    void remove(const std::shared_ptr<Registration>& registration);
    bool remove(const Listener& listener);

    // For a durable node's listener: see Inbox.
    [[nodiscard]] Hold hold(std::string_view entity);
    void release(const Hold& hold);
    [[nodiscard]] std::vector<Event> upcoming(std::string_view entity, Sequence after, std::size_t most);

    [[nodiscard]] bool fresh(std::string_view entity);
    [[nodiscard]] bool fresh(const Registration& registration);
    [[nodiscard]] bool wait_fresh(Millis timeout);
    /// Throws Unavailable.
    [[nodiscard]] Report ask(Subject subject, Millis timeout, const LogSearch& search = {});

    /// Returns at once. No listener is called after the event in hand.
    void begin_closing(Millis timeout);
    std::size_t close(Millis timeout);
    /// Closes, and sees that nothing calls the owner again.
    void release();

    /// Names the node that takes this one's announcements once the exit has closed it. Call it before any other use.
    void set_successor(std::function<std::shared_ptr<Node>()> successor) { successor_ = std::move(successor); }
    /// Closes, as the process exits, but waits only briefly for user code, which may never return. True if it all has.
    bool close_at_exit();
    /// These two close it after the program's globals have gone, so they neither call, destroy nor await a listener.
    void begin_last_exit();
    void finish_last_exit();

    /// For testing::Cluster.
    void set_cut_off(bool cut_off);
    [[nodiscard]] const std::string& brokers() const { return driver_.brokers(); }

    /// A FreshUntil for each entity of the registration; none unless it is registered.
    [[nodiscard]] std::vector<std::shared_ptr<const FreshUntil>> freshness_of(const Registration& registration);
    [[nodiscard]] NodeCaches& caches() { return caches_; }
    void report(Diagnostic diagnostic) { notifier_.post(std::move(diagnostic)); }

    [[nodiscard]] bool inside_listener() const { return node_lock_->inside_listener(); }
    [[nodiscard]] const ForkGuard& fork_guard() const { return node_lock_->fork; }
    [[nodiscard]] bool inherited() const { return node_lock_->fork.inherited(); }
    [[nodiscard]] bool closing();
    [[nodiscard]] const std::string& name() const { return identity_.name; }
    [[nodiscard]] Millis drain_timeout() const { return drain_timeout_; }

private:
    using Lock = std::unique_lock<std::mutex>;

    [[nodiscard]] const NodeCore& core() const { return driver_.core(); }
    void wait_for_room(Lock& lock);
    void begin_closing_at_exit();
    Ticket announce_when_closed(Lock& lock, std::string_view entity, PackedEvent event);
    /// Joins the thread, unless another caller has taken it.
    void join(std::thread& thread);
    void remove(Lock& lock, std::span<const std::shared_ptr<Registration>> registrations);

    Hello identity_;
    WhenFull when_full_;
    std::optional<Millis> full_timeout_;
    Millis drain_timeout_;
    std::shared_ptr<NodeLock> node_lock_;
    Notifier notifier_;
    NodeCaches caches_;
    Driver driver_;
    ListenerMap listeners_;
    Dispatcher dispatcher_;
    std::thread driver_thread_;
    std::thread dispatch_thread_;
    bool dispatcher_returned_ = false;
    bool closed_by_exit_ = false;
    std::function<std::shared_ptr<Node>()> successor_;
};

}  // namespace wipecast::detail
