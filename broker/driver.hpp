#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include <wipecast/broker.hpp>

#include "broker/channels.hpp"
#include "broker/core/broker_core.hpp"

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
    void stop();

private:
    void start_run();
    void run();
    /// Handles a bounded share of input and any timers, and says when to come back.
    detail::Instant turn();
    void carry_out_effects();

    BrokerOptions options_;
    std::optional<detail::Channels> channels_;
    std::string endpoint_;
    std::string events_endpoint_;
    detail::Waker waker_;

    std::mutex core_mutex_;  ///< Held for each turn, so that other threads can read the status between two.
    std::optional<detail::BrokerCore> core_;

    std::atomic<bool> stopping_ = false;
    std::once_flag stopped_;
    std::thread thread_;
};

}  // namespace wipecast
