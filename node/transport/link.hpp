#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <zmq.hpp>

#include <wipecast/keys.hpp>
#include <wipecast/options.hpp>

#include "node/core/effects.hpp"
#include "node/transport/handshake_watch.hpp"
#include "node/transport/resolver.hpp"

namespace wipecast::detail {

/// A node's two sockets: DEALER for its own messages, SUB for events. Nothing here blocks, except the destructor.
/// Threads: one at a time, and only the one that sleeps on `descriptors` may dial or connect.
class Link {
public:
    /// Throws InvalidInput for a bad address, and Unavailable if the process is short of descriptors or threads.
    Link(const Options& options, std::shared_ptr<const Waker> waker);

    ~Link() { handshakes_.stop(control_); }
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;

    /// Closes both sockets and picks the next broker. `answered` says that the one before gave us a session.
    void dial(bool answered);
    /// Closes the events socket and picks its address, from the broker's welcome unless the options name one.
    /// Returns that address.
    std::string dial_events(const std::string& advertised);
    /// Opens the sockets that were dialled, as soon as their addresses are known. True if it opened any.
    bool connect();

    /// Why the broker has not let us in, if there is news of that. Once it has, `joined` stops the watching.
    [[nodiscard]] HandshakeWatch::Failure handshake_failure(bool joined);

    void change(const TopicChange& change);
    /// Drops the message if there is no connection or no room.
    void send(const NodeMessage& message);
    [[nodiscard]] bool receive_control(zmq::message_t& frame);
    [[nodiscard]] bool receive_events(zmq::message_t& frame);

    /// While it is set, every frame is lost in both directions. For testing::Cluster.
    void set_cut_off(bool cut_off) { cut_off_ = cut_off; }

    struct Readiness {
        bool up = false;
        bool input = false;
    };
    /// Each of these two must show no input after the last use of its socket, before anybody sleeps on `descriptors`.
    [[nodiscard]] Readiness control_readiness();
    [[nodiscard]] bool has_events();
    [[nodiscard]] Waker::Descriptors descriptors() const { return descriptors_; }

    /// Gives what has been sent a moment to leave before the destructor drops it.
    void linger();

    [[nodiscard]] std::string broker() const { return brokers_[current_].text(); }
    /// Why a socket could not be opened; empty if there is nothing to say.
    [[nodiscard]] const std::string& trouble() const { return trouble_; }

private:
    [[nodiscard]] zmq::socket_t make_client_socket(zmq::socket_type type, const Endpoint& address) const;
    [[nodiscard]] bool receive(zmq::socket_t& socket, zmq::message_t& frame) const;
    void close_events();
    void connect_control();
    void connect_events();
    [[nodiscard]] std::optional<Endpoint> address_of(const Endpoint& endpoint, std::size_t turn);

    std::vector<Endpoint> brokers_;
    std::optional<Endpoint> events_override_;
    KeyPair keys_;
    std::string broker_key_;
    Context context_;
    Resolver resolver_;

    std::size_t dials_ = 0;  ///< Picks the broker and, for a name, one of its addresses.
    std::size_t current_ = 0;
    bool dialled_ = false;
    Endpoint connected_to_;
    std::optional<Endpoint> events_target_;
    std::size_t events_dials_ = 0;
    bool events_heard_ = false;
    bool cut_off_ = false;
    std::string trouble_;

    zmq::socket_t control_;
    zmq::socket_t events_;
    HandshakeWatch handshakes_;
    Waker::Descriptors descriptors_{-1, -1, -1};
    std::set<std::string> topics_;
    std::string frame_;
};

}  // namespace wipecast::detail
