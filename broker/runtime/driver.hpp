#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include <wipecast/broker.hpp>

#include "broker/core/broker_core.hpp"
#include "broker/election/elector.hpp"
#include "broker/runtime/submissions.hpp"
#include "broker/store/committer.hpp"
#include "broker/transport/channels.hpp"

namespace wipecast {

/// Runs a BrokerCore over real sockets and the real clock, on a thread of its own. With a shared store there is a core
/// only while this broker leads. driver.cpp has the loop, and runs.cpp how a run begins and ends.
class Broker::Driver {
public:
    explicit Driver(BrokerOptions options);
    ~Driver() { stop(); }
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    Driver(Driver&&) = delete;
    Driver& operator=(Driver&&) = delete;

    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
    [[nodiscard]] const std::string& events_endpoint() const { return events_endpoint_; }
    [[nodiscard]] Status status();
    [[nodiscard]] std::vector<Failure> failures();
    void set_allowed_keys(const std::vector<AllowedKey>& allowed);
    void stop();

    // For Console, which describes them.
    /// A standby gives an empty result.
    template <typename Use>
    auto with_core(const Use& use) {
        const std::lock_guard lock(core_mutex_);
        using Result = decltype(use(*core_));
        return serves(detail::BootClock::now()) ? use(*core_) : Result();
    }
    [[nodiscard]] std::string trouble();
    void submit(std::vector<detail::Chunk> chunks, const std::string& origin, detail::Waiter waiter);

private:
    void open_store();
    [[nodiscard]] detail::RunStart next_run(bool new_history);
    void start_run(detail::RecoveredLog recovered);
    /// Whether there is a core, and it may act at `now`.
    [[nodiscard]] bool serves(detail::Instant now);
    /// Ends and begins runs as the seat is lost and won. Call it with each time that is then given to the core.
    void follow_leadership(detail::Instant now);
    void step_down();
    void stand_by(detail::Peer peer, detail::NodeMessage message, detail::Instant now);
    [[nodiscard]] BrokerStatus standby_status(detail::Instant now);
    void report_standing(detail::Instant now);

    void run();
    /// Handles a bounded share of input and any timers, and says when to come back.
    detail::Instant turn(const std::array<bool, 3>& ready);
    void handle(detail::Channels::Incoming incoming);
    [[nodiscard]] detail::Instant next_deadline();
    void tell_store();
    void submit_commit();
    void hear_from_store();
    void report(const Diagnostic& diagnostic) const;
    void report_all(std::vector<Diagnostic>& diagnostics) const;
    void carry_out_effects();
    void send_effects();

    BrokerOptions options_;
    std::optional<detail::Channels> channels_;
    std::string endpoint_;
    std::string events_endpoint_;
    detail::Waker::Descriptors descriptors_ = channels_->descriptors();
    detail::Waker waker_;
    detail::Instant started_ = detail::BootClock::now();
    std::uint64_t run_ = 0;
    bool between_runs_ = false;  ///< The core has stopped, and the store has yet to begin the next run.
    std::unique_ptr<detail::Committer> committer_;

    std::unique_ptr<detail::Elector> elector_;  ///< Null unless the store is shared.
    std::uint64_t token_ = 0;                   ///< Under which the run began, or is beginning.
    /// Those that came while we read the log, so that their nodes need not ask again.
    std::map<detail::Secret, std::pair<detail::Peer, detail::NodeMessage>> early_hellos_;
    std::string reported_reason_;

    std::mutex core_mutex_;  ///< Held for each turn, so that other threads can use the core and sockets between two.
    std::optional<detail::BrokerCore> core_;
    detail::Submissions submissions_;

    std::atomic<bool> stopping_ = false;
    std::once_flag stopped_;
    std::thread thread_;
};

}  // namespace wipecast
