#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "lib/containers/fifo.hpp"
#include "node/core/cache_reports.hpp"
#include "node/core/effects.hpp"
#include "node/core/reason.hpp"

namespace wipecast::detail {

/// The node's side of its session: hello and welcome, heartbeats, and dialling again when the broker goes silent.
class Session {
public:
    Session(Hello identity, Secret secret, NodeEffects& out, Instant now);

    /// Assumes, until a welcome comes, that we may not reset `all`: a refused reset would lose all that it stands for.
    void assume_limited_key() { welcome_.may_reset_all = false; }

    void on_link(bool up, Instant now);
    /// True if the welcome begins a session.
    bool on_welcome(const BrokerMessage& message, const Welcome& welcome, Instant now);
    void on_rejected(const std::string& reason, Code code = Code::rejected);
    void on_standby(const Standby& standby, Instant now);
    void on_rejoin(const Rejoin& order, Instant now);
    /// Takes note of a message on the control channel. False if it is not of this session.
    bool hears(const BrokerMessage& message, Instant now);
    /// The same for the events channel, where a message need only be of this run.
    bool hears_broadcast(const BrokerMessage& message, Instant now);

    /// Tells the broker, at once and in every heartbeat, which events address we cannot hear; empty if we can.
    void set_unheard(std::string address, Instant now);
    [[nodiscard]] bool hears_events() const { return unheard_.empty(); }

    [[nodiscard]] CacheReports& cache_reports() { return cache_reports_; }
    /// For a broker whose longest guard is `max_lag`. It begins anew with each session.
    [[nodiscard]] Grace grace(Millis max_lag) const;

    /// Sends the next heartbeat at the next `advance`.
    void beat_soon(Instant now) { send_due_ = std::min(send_due_, now); }
    /// Asks for a new session over the same connection.
    void rejoin(Instant now);
    /// Leaves the session, and dials again at the next `advance`.
    void start_over() noexcept;
    void say_goodbye();
    void advance(Instant now);
    [[nodiscard]] Instant next_deadline() const { return std::min(send_due_, redial_due_); }

    template <typename Body>
    void send(Body body) {
        NodeMessage& message = out_->messages.emplace_back();
        message.run = hello_.run;
        message.session = number_;
        message.secret = secret_;
        message.body = std::move(body);
    }

    [[nodiscard]] bool durable() const { return hello_.durable; }
    [[nodiscard]] bool joined() const { return joined_; }
    /// The welcome of the latest session; `history` is 0 before the first.
    [[nodiscard]] const Welcome& welcome() const { return welcome_; }
    /// Why the broker will not have us; empty if it has not said so.
    [[nodiscard]] const Reason& rejection() const { return rejection_; }
    /// The latest broker to say that it stands by, and how many have since the latest session.
    [[nodiscard]] const BrokerStatus& standby() const { return standby_; }
    [[nodiscard]] std::uint64_t standbys() const { return standbys_; }
    [[nodiscard]] std::uint64_t last_beat() const { return last_beat_; }
    /// When a heartbeat of this session was sent, unless its grant would have run out.
    [[nodiscard]] std::optional<Instant> sent_at(std::uint64_t beat) const;
    /// When a grant runs out that was asked for at `asked`: early, in case our clock is slow and the broker's fast.
    [[nodiscard]] Instant grant_until(Instant asked) const { return asked + (Duration(welcome_.lease) / 50 * 49); }

private:
    struct Beat {
        std::uint64_t number = 0;
        Instant sent = long_ago;
    };

    void dial(Instant now);
    void beat(Instant now);
    /// Scales a wait by 0.5 to 1.5, so that the nodes of a broker that has gone do not act in step.
    [[nodiscard]] Duration spread(Duration wait);
    [[nodiscard]] Duration longest_silence() const { return Duration(welcome_.lease) / 4 * 3; }

    Hello hello_;  ///< Its history, run and position are the latest that we have seen.
    Secret secret_;
    NodeEffects* out_;
    Welcome welcome_{.lease = Millis(1000), .ack_timeout = Millis(250)};
    std::uint64_t number_ = 0;
    bool joined_ = false;
    bool link_up_ = false;
    std::uint64_t failed_dials_ = 0;
    Reason rejection_;
    BrokerStatus standby_;
    std::uint64_t standbys_ = 0;
    Instant send_due_ = never;  ///< When the next hello or heartbeat is due.
    Instant redial_due_ = never;
    std::uint64_t last_beat_ = 0;
    Fifo<Beat> beats_;
    std::string unheard_;
    std::uint64_t draws_ = 0;
    CacheReports cache_reports_;
    Instant grace_from_ = long_ago;
};

}  // namespace wipecast::detail
