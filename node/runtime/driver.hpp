#pragma once

#include <memory>
#include <optional>

#include "node/core/node_core.hpp"
#include "node/runtime/node_caches.hpp"
#include "node/runtime/node_lock.hpp"
#include "node/runtime/notifier.hpp"
#include "node/runtime/queries.hpp"
#include "node/transport/link.hpp"

namespace wipecast::detail {

/// Runs a NodeCore over real sockets and the real clock. Every member but `run` is used under the NodeLock.
/// Its own thread receives, evicts and keeps time, and any thread may send: handing work over would cost a wake-up.
class Driver {
public:
    /// Lets another thread change the core. When it goes, it advances the core and carries out the effects.
    class Change {
    public:
        explicit Change(Driver& driver) : driver_(&driver) {}
        ~Change() noexcept(false) { driver_->flush(); }
        Change(const Change&) = delete;
        Change& operator=(const Change&) = delete;

        NodeCore& operator*() const { return driver_->core_; }
        NodeCore* operator->() const { return &driver_->core_; }
        void warn(Code code, std::string text) const {
            driver_->effects_.report(Diagnostic::Level::warning, code, std::move(text));
        }

    private:
        Driver* driver_;
    };

    /// Throws InvalidInput for a bad address.
    Driver(const Options& options, NodeSettings settings, NodeLock& node_lock, Notifier& notifier, NodeCaches& caches);

    [[nodiscard]] const NodeCore& core() const { return core_; }
    [[nodiscard]] Change change() { return Change(*this); }
    // These two run for each event or job, so they do without a Change.
    [[gnu::always_inline]] Claim announce(std::string_view entity, PackedEvent event) {
        Announced announced = core_.announce(entity, event);
        if (announced.must_advance) flush();
        return std::move(announced.claim);
    }
    [[nodiscard]] std::optional<Job> take_job() {
        std::optional<Job> job = core_.take_job();
        if (job || !core_.must_advance_before_idling()) return job;
        flush();
        return core_.take_job();
    }

    [[nodiscard]] Queries& queries() { return queries_; }
    /// The addresses, as the options list them.
    [[nodiscard]] const std::string& brokers() const { return brokers_; }

    /// The dispatcher waits on this for jobs, with the NodeLock.
    [[nodiscard]] std::condition_variable& work() { return work_; }
    /// Set now and then, so that a long batch with a slow listener gives way to other entities and reports progress.
    [[nodiscard]] std::atomic<bool>& give_way() { return give_way_; }

    /// Makes the link lose every frame, or stop doing so.
    void set_cut_off(bool cut_off);

    /// Closes when dispatch has ended and the outbox is empty, or else at `deadline`.
    void begin_closing(Instant deadline);
    void on_dispatch_ended();
    /// The core has closed, the sockets are gone, and the goodbye has left.
    [[nodiscard]] bool finished() const { return finished_; }

    /// The body of the driver's thread. Returns when the node has closed.
    void run();

private:
    using Ready = std::array<bool, 3>;

    /// Receives, acts and sleeps, once. False if the node has closed.
    bool turn(std::unique_lock<std::mutex>& lock, Ready& ready);
    void flush();
    void on_out_of_memory() noexcept;
    void receive(const Ready& ready);
    void evict(std::unique_lock<std::mutex>& lock);
    /// Evicts what verifying has found, and gives that and the caches' counters to the next heartbeat.
    void survey_caches(std::unique_lock<std::mutex>& lock);
    void dial();
    void watch_handshakes();
    [[nodiscard]] std::string describe_failed_handshake() const;
    void carry_out_effects();
    void notify(const Waiters& waiters);
    void describe_connection();
    /// Looks at the sockets used since the last look, and says which have input.
    Ready look_at_sockets();

    NodeLock* node_lock_;
    Notifier* notifier_;
    NodeCaches* caches_;
    std::string brokers_;
    std::shared_ptr<const Waker> waker_;
    std::unique_ptr<Link> link_;
    NodeEffects effects_;
    NodeCore core_;
    Queries queries_;
    std::condition_variable work_;
    std::atomic<bool> give_way_ = false;
    Instant give_way_at_ = long_ago;
    Instant surveyed_at_ = long_ago;

    bool link_up_ = false;
    bool link_changed_ = false;
    bool had_session_ = false;  ///< We have had one since the last dial.
    bool control_used_ = false;
    bool events_used_ = false;
    Ready unread_{};               ///< Input that another thread saw; the descriptors no longer show it.
    Instant wakes_at_ = long_ago;  ///< The driver's thread looks at the core no later than this.
    std::string link_trouble_;
    Reason failed_handshake_;  ///< The likely cause, if a handshake has failed since our last session.

    bool dispatch_ended_ = false;
    bool finished_ = false;
};

}  // namespace wipecast::detail
