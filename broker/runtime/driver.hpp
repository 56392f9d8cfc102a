#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include <wipecast/broker.hpp>

#include "broker/core/run_controller.hpp"
#include "broker/election/elector.hpp"
#include "broker/runtime/admin_api.hpp"
#include "broker/runtime/cache_totals.hpp"
#include "broker/store/committer.hpp"
#include "broker/transport/channels.hpp"
#include "lib/os/fork_guard.hpp"

namespace wipecast::detail {

/// Runs a RunController over real sockets, a real store and the real clock, on a thread of its own.
class BrokerDriver final : public AdminApi {
public:
    explicit BrokerDriver(BrokerOptions options, EarlierBroker earlier_broker = EarlierBroker::possible);
    ~BrokerDriver() override { stop(); }
    BrokerDriver(const BrokerDriver&) = delete;
    BrokerDriver& operator=(const BrokerDriver&) = delete;
    BrokerDriver(BrokerDriver&&) = delete;
    BrokerDriver& operator=(BrokerDriver&&) = delete;

    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
    [[nodiscard]] const std::string& events_endpoint() const { return events_endpoint_; }
    void set_allowed_keys(const std::vector<AllowedKey>& allowed);
    void set_guards(const std::vector<Guard>& guards);
    void stop();
    /// In a forked child, only the addresses may be asked for, and the driver must not be destroyed.
    [[nodiscard]] bool inherited() const { return fork_.inherited(); }
    [[nodiscard]] bool on_own_thread() const { return running_on_ == std::this_thread::get_id(); }

    [[nodiscard]] Status status() override;
    [[nodiscard]] std::vector<Failure> failures() override;
    [[nodiscard]] LogFindings latest_events(const LogLookup& lookup) override;
    [[nodiscard]] SettleTimes settle_times() override;
    [[nodiscard]] std::vector<CacheStatus> cache_totals(const Status& status) override;
    [[nodiscard]] std::string trouble() override;
    void submit(const Submission& submission, const std::string& origin, Waiter waiter) override;
    void sync(std::vector<std::string> entities, ReceiptHandler handler) override;

private:
    [[nodiscard]] BrokerSettings core_settings(EarlierBroker earlier_broker) const;
    void run();
    /// Handles a bounded share of input and any timers, and says when to come back.
    Instant turn(const std::array<bool, 3>& ready);
    void handle(Incoming&& incoming);
    /// True if it has used the control socket, which must then be read.
    bool call_roll();
    void carry_out_effects();
    void tell_store(RunEffects& effects);
    void hear_from_store();
    void send(RunEffects& effects);
    void report(std::vector<Diagnostic>& diagnostics) const;

    ForkGuard fork_;
    BrokerOptions options_;
    std::optional<Channels> channels_;
    std::string endpoint_;
    std::string events_endpoint_;
    Waker::Descriptors descriptors_ = channels_->descriptors();
    Waker waker_;
    std::unique_ptr<Committer> committer_;
    std::unique_ptr<Elector> elector_;  ///< Null unless the store is shared.

    std::mutex core_mutex_;  ///< Held for each turn, so that other threads can use the core and sockets between two.
    std::optional<RunController> runs_;  ///< Made once the store is open.
    Submissions submissions_;
    CacheTotals cache_totals_{options_.max_nodes};

    std::atomic<bool> stopping_ = false;
    std::once_flag stopped_;
    std::atomic<std::thread::id> running_on_;
    std::thread thread_;
};

}  // namespace wipecast::detail
