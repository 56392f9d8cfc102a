#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include <wipecast/broker.hpp>

#include "lib/net/socket.hpp"
#include "lib/wire/messages.hpp"

namespace wipecast::test {

enum class Path : std::uint8_t { to_broker, to_node, broadcast };

/// One frame on its way through a Relay.
struct Frame {
    Path path = Path::to_broker;
    std::string topic{};
    std::string payload{};  ///< What is sent on, after the topic.
    std::optional<detail::NodeMessage> from_node{};
    std::optional<detail::BrokerMessage> from_broker{};

    template <class Body>
    [[nodiscard]] Body* node_says() {
        return from_node ? std::get_if<Body>(&from_node->body) : nullptr;
    }
    template <class Body>
    [[nodiscard]] Body* broker_says() {
        return from_broker ? std::get_if<Body>(&from_broker->body) : nullptr;
    }
    /// Whether it holds the event `sequence` of `entity`.
    [[nodiscard]] bool carries(std::string_view entity, detail::Sequence sequence);
    /// Makes `payload` follow a change to the decoded message.
    void encode_again();
};

/// Stands between one node and the broker, on both channels, and loses, changes or adds the frames that a test names.
class Relay {
public:
    using Match = std::function<bool(Frame&)>;

    Relay(const Context& context, const Broker& broker, const std::string& name);
    ~Relay();
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    Relay(Relay&&) = delete;
    Relay& operator=(Relay&&) = delete;

    [[nodiscard]] const std::string& endpoint() const { return endpoint_; }
    [[nodiscard]] std::string events_endpoint() const { return endpoint_ + ".events"; }

    // Each of these replaces the rule before it. A rule runs on the relay's thread.
    void lose(Match match);
    void lose_once(Match match);
    void lose_everything();
    void change(std::function<void(Frame&)> edit);
    void heal();

    /// Sends bytes as if they came from the other side. A broadcast begins with its topic.
    void inject(Path path, std::string bytes);

    /// How many of the frames that have come, lost or not, match.
    [[nodiscard]] std::size_t count(const Match& match);
    [[nodiscard]] std::size_t lost() const { return lost_; }

private:
    void run();
    void take(Path path, std::string_view bytes);
    void send(Path path, std::string_view bytes);

    std::string endpoint_;
    zmq::socket_t node_control_;
    zmq::socket_t node_events_;
    zmq::socket_t broker_control_;
    zmq::socket_t broker_events_;
    std::string node_route_;  ///< Of the node's latest connection.

    std::mutex mutex_;
    Match loses_;
    std::vector<Frame> seen_;
    std::vector<std::pair<Path, std::string>> injected_;

    std::atomic<std::size_t> lost_ = 0;
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

}  // namespace wipecast::test
