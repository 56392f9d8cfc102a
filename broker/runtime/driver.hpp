#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include <wipecast/broker.hpp>

#include "broker/core/broker_core.hpp"
#include "broker/election/elector.hpp"
#include "broker/runtime/admin_api.hpp"
#include "broker/store/committer.hpp"
#include "broker/transport/channels.hpp"

namespace wipecast::detail {

/// Runs a BrokerCore over real sockets and the real clock, on a thread of its own. With a shared store there is a core
/// only while this broker leads. driver.cpp has the loop, and runs.cpp how a run begins and ends.
class BrokerDriver final : public AdminApi {
public:
    explicit BrokerDriver(BrokerOptions options);
    ~BrokerDriver() override { stop(); }
    BrokerDriver(const BrokerDriver&) = delete;
    BrokerDriver& operator=(const BrokerDriver&) = delete;
    BrokerDriver(BrokerDriver&&) = delete;
    BrokerDriver& operator=(BrokerDriver&&) = delete;

    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
    [[nodiscard]] const std::string& events_endpoint() const { return events_endpoint_; }
    void set_allowed_keys(const std::vector<AllowedKey>& allowed);
    void stop();

    [[nodiscard]] Status status() override;
    [[nodiscard]] std::vector<Failure> failures() override;
    [[nodiscard]] std::vector<LoggedEvent> latest_events(std::size_t count) override;
    [[nodiscard]] SettleTimes settle_times() override;
    [[nodiscard]] std::string trouble() override;
    void submit(const Submission& submission, const std::string& origin, Waiter waiter) override;

private:
    void open_store();
    [[nodiscard]] RunStart next_run(bool new_history);
    void start_run(RecoveredLog recovered);
    /// Whether there is a core, and it may act at `now`.
    [[nodiscard]] bool serves(Instant now);
    /// Ends and begins runs as the lease is lost and won. Call it with each time that is then given to the core.
    void follow_leadership(Instant now);
    void step_down();
    void stand_by(Peer peer, NodeMessage message, Instant now);
    [[nodiscard]] BrokerStatus standby_status(Instant now);
    void report_standing(Instant now);

    void run();
    /// Handles a bounded share of input and any timers, and says when to come back.
    Instant turn(const std::array<bool, 3>& ready);
    void handle(Channels::Incoming incoming);
    [[nodiscard]] Instant next_deadline();
    void tell_store();
    void submit_commit();
    void hear_from_store();
    void report(const Diagnostic& diagnostic) const;
    void report_all(std::vector<Diagnostic>& diagnostics) const;
    void carry_out_effects();
    void send_effects();

    BrokerOptions options_;
    std::optional<Channels> channels_;
    std::string endpoint_;
    std::string events_endpoint_;
    Waker::Descriptors descriptors_ = channels_->descriptors();
    Waker waker_;
    Instant started_ = BootClock::now();
    std::uint64_t run_ = 0;
    bool between_runs_ = false;  ///< The core has stopped, and the store has yet to begin the next run.
    std::unique_ptr<Committer> committer_;

    std::unique_ptr<Elector> elector_;  ///< Null unless the store is shared.
    std::uint64_t lease_id_ = 0;        ///< Under which the run began, or is beginning.
    /// Those that came while we read the log, so that their nodes need not ask again.
    std::map<Secret, std::pair<Peer, NodeMessage>> early_hellos_;
    std::string reported_reason_;

    std::mutex core_mutex_;  ///< Held for each turn, so that other threads can use the core and sockets between two.
    std::optional<BrokerCore> core_;
    Submissions submissions_;

    std::atomic<bool> stopping_ = false;
    std::once_flag stopped_;
    std::thread thread_;
};

}  // namespace wipecast::detail
