#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include <wipecast/broker.hpp>

#include "broker/channels.hpp"
#include "broker/core/broker_core.hpp"
#include "broker/store/committer.hpp"
#include "broker/submissions.hpp"

namespace wipecast {

/// Runs a BrokerCore over real sockets and the real clock, on a thread of its own.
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
    template <typename Use>
    auto with_core(const Use& use) {
        const std::lock_guard lock(core_mutex_);
        return use(*core_);
    }
    [[nodiscard]] std::string trouble();
    void submit(std::vector<detail::Chunk> chunks, const std::string& origin, detail::ReceiptHandler handler);

private:
    [[nodiscard]] detail::RunStart next_run(bool new_history);
    void start_run(detail::RecoveredLog recovered);
    void run();
    /// Handles a bounded share of input and any timers, and says when to come back.
    detail::Instant turn(const std::array<bool, 3>& ready);
    void tell_store();
    void submit_commit();
    void hear_from_store();
    void report(const Diagnostic& diagnostic) const;
    void carry_out_effects();

    BrokerOptions options_;
    std::optional<detail::Channels> channels_;
    std::string endpoint_;
    std::string events_endpoint_;
    detail::Waker::Descriptors descriptors_ = channels_->descriptors();
    detail::Waker waker_;
    std::uint64_t run_ = 0;
    bool between_runs_ = false;  ///< The core has stopped, and the store has yet to begin the next run.
    detail::Committer committer_;

    std::mutex core_mutex_;  ///< Held for each turn, so that other threads can use the core and sockets between two.
    std::optional<detail::BrokerCore> core_;
    detail::Submissions submissions_;

    std::atomic<bool> stopping_ = false;
    std::once_flag stopped_;
    std::thread thread_;
};

}  // namespace wipecast
