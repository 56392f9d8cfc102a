#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "node/core/node_core.hpp"
#include "node/runtime/node_lock.hpp"
#include "node/runtime/notifier.hpp"
#include "node/runtime/queries.hpp"
#include "node/transport/link.hpp"

namespace wipecast::detail {

/// Runs a NodeCore over real sockets and the real clock. Every member but `run` is used under the NodeLock.
/// Its own thread receives and keeps time, while any thread may send: handing a message over would cost a wake-up.
class Driver {
public:
    /// Throws InvalidInput for a bad address.
    Driver(const Options& options, NodeSettings settings, Notifier& notifier);

    [[nodiscard]] NodeCore& core() { return core_; }
    [[nodiscard]] Queries& queries() { return queries_; }
    /// As the options list them.
    [[nodiscard]] const std::string& brokers() const { return brokers_; }

    /// Advances the core and carries out its effects. Call it after changing the core from another thread.
    void flush();

    /// Waits on this for jobs, with the NodeLock.
    [[nodiscard]] std::condition_variable& work() { return work_; }
    /// Set now and then, so that a long batch with a slow listener gives way to other entities and reports progress.
    [[nodiscard]] std::atomic<bool>& give_way() { return give_way_; }

    /// Closes when dispatch has ended and the outbox is empty, or else at `deadline`.
    void begin_closing(Instant deadline);
    void on_dispatch_ended();
    [[nodiscard]] bool closing() const { return close_by_ != never; }
    /// The core takes no more input.
    [[nodiscard]] bool closed() const { return closed_; }
    /// The sockets are gone too, and the goodbye has left.
    [[nodiscard]] bool finished() const { return finished_; }
    [[nodiscard]] std::size_t unsent() { return closed_ ? unsent_ : core_.outbox().unanswered(); }

    /// The body of the driver's thread. Returns when the node has closed.
    void run();

private:
    using Ready = std::array<bool, 3>;
    struct Waiters {
        bool accepted = false;
        bool settled = false;
        bool changed = false;
    };

    void receive(const Ready& ready);
    void dial();
    void watch_handshakes();
    [[nodiscard]] std::string describe_failed_handshake() const;
    void carry_out_effects();
    Waiters take_waiters();
    void notify(const Waiters& waiters);
    void describe_connection();
    /// Looks at the sockets used since the last look, and says which have input.
    Ready look_at_sockets();
    void close_if_due();

    std::shared_ptr<NodeLock> node_lock_;
    Notifier* notifier_;
    std::string brokers_;
    std::shared_ptr<const Waker> waker_;
    std::unique_ptr<Link> link_;
    NodeCore core_;
    Queries queries_;
    std::condition_variable work_;
    std::atomic<bool> give_way_ = false;
    Instant give_way_at_ = long_ago;

    bool link_up_ = false;
    bool link_changed_ = false;
    bool had_session_ = false;  ///< Since the last dial.
    bool control_used_ = false;
    bool events_used_ = false;
    Ready unread_{};               ///< Input that another thread saw; the descriptors no longer show it.
    Instant wakes_at_ = long_ago;  ///< The driver's thread looks at the core no later than this.
    std::string link_trouble_;
    Reason failed_handshake_;  ///< The likely cause of one since our last session.

    Instant close_by_ = never;
    bool dispatch_ended_ = false;
    bool closed_ = false;
    bool finished_ = false;
    std::size_t unsent_ = 0;
};

}  // namespace wipecast::detail
