#pragma once

#include <optional>
#include <string>

#include <wipecast/broker.hpp>

#include "broker/core/run_effects.hpp"
#include "broker/transport/binding.hpp"
#include "broker/transport/connection_shedder.hpp"
#include "broker/transport/gatekeeper.hpp"
#include "lib/os/waker.hpp"

namespace wipecast::detail {

/// Where events are to be published. Throws InvalidInput.
[[nodiscard]] Endpoint events_endpoint_of(const BrokerOptions& options);

/// The broker's two sockets: ROUTER for each node's own messages, XPUB for events. Nothing here blocks.
class Channels {
public:
    /// Throws InvalidInput for a bad address, and Unavailable for one that cannot be bound.
    explicit Channels(const BrokerOptions& options);

    [[nodiscard]] const Endpoint& control_endpoint() const { return control_binding_.endpoint(); }
    [[nodiscard]] const Endpoint& events_endpoint() const { return events_binding_.endpoint(); }

    [[nodiscard]] std::optional<Incoming> receive();
    /// Answers some of the handshakes, and of what subscribers have sent.
    void serve_connections(std::vector<Diagnostic>& diagnostics);
    /// Returns the keys that are no longer allowed. If there are any, every subscriber must connect again.
    std::vector<std::string> set_allowed_keys(const std::vector<AllowedKey>& allowed);
    /// Both drop the message for a peer that is gone or full; the protocol recovers.
    void publish(const BrokerMessage& message);
    void reply(const Addressed& reply);
    /// Like `reply`, but false if the peer's connection has closed.
    bool reach(const Addressed& call);

    /// Must be false before sleeping on `descriptors`.
    [[nodiscard]] bool may_have_input() const { return control_unread_ || events_unread_ || gate_unread_; }
    [[nodiscard]] Waker::Descriptors descriptors() const { return descriptors_; }
    void on_signalled(const std::array<bool, 3>& ready);
    [[nodiscard]] Instant next_deadline() const { return std::min(bind_events_at_, shedder_.next_check()); }
    /// Why new nodes cannot connect; empty if they can.
    [[nodiscard]] const std::string& trouble() const { return shedder_.trouble(); }

private:
    void serve_subscribers();
    void bind_events_again(std::vector<Diagnostic>& diagnostics);

    Context context_;
    std::unique_ptr<Gatekeeper> gatekeeper_;  ///< Null without keys.
    bool checks_keys_;
    zmq::socket_t control_;
    zmq::socket_t events_;
    Binding control_binding_;
    Binding events_binding_;
    ConnectionShedder shedder_;
    Waker::Descriptors descriptors_;
    // A descriptor signals only changes, and any use of its socket may swallow one. So each socket is read after each
    // use, until it has nothing.
    bool control_unread_ = true;
    bool events_unread_ = true;
    bool gate_unread_ = true;
    Instant bind_events_at_ = never;  ///< Until then the events socket is unbound, and nothing is published.
    std::uint64_t failed_binds_ = 0;
    std::string frame_;
};

}  // namespace wipecast::detail
