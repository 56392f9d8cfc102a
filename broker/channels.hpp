#pragma once

#include <optional>
#include <string>

#include <wipecast/broker.hpp>

#include "broker/binding.hpp"
#include "broker/core/effects.hpp"
#include "lib/src/waker.hpp"

namespace wipecast::detail {

/// The broker's two sockets: ROUTER for each node's own messages, XPUB for events. Nothing here blocks.
class Channels {
public:
    struct Incoming {
        Peer peer{};
        std::optional<NodeMessage> message{};  ///< Empty if it was malformed.
    };

    /// Throws InvalidInput for a bad address, and Unavailable for one that cannot be bound.
    explicit Channels(const BrokerOptions& options);

    [[nodiscard]] const Endpoint& control_endpoint() const { return control_binding_.endpoint(); }
    [[nodiscard]] const Endpoint& events_endpoint() const { return events_binding_.endpoint(); }

    [[nodiscard]] std::optional<Incoming> receive();
    /// Reads some of what subscribers have sent, and echoes their probes.
    void serve_subscribers();
    /// Both drop the message for a peer that is gone or full; the protocol recovers.
    void publish(const BrokerMessage& message);
    void reply(const Addressed& reply);

    /// Returns when there may be something to read, or as Waker::sleep does.
    void await_input(const Waker& waker, Instant deadline);

private:
    Context context_;
    zmq::socket_t control_;
    zmq::socket_t events_;
    Binding control_binding_;
    Binding events_binding_;
    Waker::Descriptors descriptors_;
    // A descriptor signals only changes, and any use of its socket may swallow one. So each socket is read after each
    // use, until it has nothing.
    bool control_unread_ = true;
    bool events_unread_ = true;
    std::string frame_;
};

}  // namespace wipecast::detail
