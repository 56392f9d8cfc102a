#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/broker.hpp>
#include <wipecast/wipecast.hpp>

#include "tests/inproc/relay.hpp"
#include "tests/inproc/transcript.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::test {

using namespace std::chrono_literals;

/// Longer than any test, so that a loaded machine makes no timer fire.
inline constexpr std::chrono::milliseconds no_hurry = 10min;
/// For tests that need a timer to fire: short, yet far longer than a thread waits for its turn.
inline constexpr std::chrono::milliseconds short_ack_timeout = 150ms;
inline constexpr std::chrono::milliseconds short_lease = 900ms;

struct Tuning {
    std::chrono::milliseconds ack_timeout = no_hurry;
    std::chrono::milliseconds lease = no_hurry;
    unsigned retry_limit = BrokerOptions{}.retry_limit;
    std::uint64_t retain = BrokerOptions{}.retain;
};

/// A node behind a Relay.
struct Relayed {
    Broadcaster& node;
    Relay& relay;
};

/// A broker over inproc://, and the nodes that have joined it. Declare what their callbacks use before it.
class Cluster {
public:
    explicit Cluster(Tuning tuning = {});

    /// `options`, aimed at this cluster.
    [[nodiscard]] Options options(Options options = {}) const;
    /// Makes a node and waits until it has reached the broker.
    Broadcaster& join(Options options);
    Relayed join_through_relay(Options options);
    /// A relay, and a node behind it that loses what `match` names from its first frame on.
    Relayed start_through_relay(Options options, Relay::Match match);

    /// Announces from a node named "writer" that subscribes to nothing, and waits for acceptance.
    Ticket announce(std::string_view entity, std::string_view key, Action action = Action::update);
    /// The same for the keys `first` to `last`, each in a batch of its own.
    void announce_each(std::string_view entity, int first, int last);
    [[nodiscard]] Broadcaster& writer();
    /// Waits until the broker knows that every subscriber has applied all that it has accepted.
    void catch_up() const;

    [[nodiscard]] Broker& broker() const { return *broker_; }
    [[nodiscard]] Counters counters() const { return broker_->status().broker.counters; }
    /// Empty, name and all, if the broker lists no such subscriber.
    [[nodiscard]] NodeStatus status_of(std::string_view name) const;
    void stop_broker() { broker_.reset(); }
    void start_broker();

private:
    Broadcaster& start(const Options& options);

    Tuning tuning_;
    Context context_;
    std::unique_ptr<Broker> broker_;
    std::vector<std::unique_ptr<Relay>> relays_;
    std::vector<std::unique_ptr<Broadcaster>> nodes_;
    Broadcaster* writer_ = nullptr;
};

[[nodiscard]] inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

/// Such as "1 applied, query-1 fenced"; or the state, if it is not settled.
[[nodiscard]] std::string summary(const Receipt& receipt);

}  // namespace wipecast::test
