#include "node/transport/link.hpp"

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/net/context.hpp"
#include "lib/net/curve.hpp"
#include "lib/net/socket.hpp"
#include "lib/os/resources.hpp"
#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"

namespace wipecast::detail {
namespace {

/// Two sockets, their connections, and the two ends of the watch on the handshake.
constexpr std::size_t descriptors_to_connect = 6;

KeyPair keys_of(const Options& options) {
    if (options.secret_key.empty() && options.broker_key.empty()) return {};
    if (options.secret_key.empty() || options.broker_key.empty()) {
        throw InvalidInput("a node needs both its own secret key and the broker's public key, or neither");
    }
    check_curve_key(options.secret_key, "the node's secret key");
    check_curve_key(options.broker_key, "the broker's public key");
    return {public_key_of(options.secret_key), options.secret_key};
}

bool receive_whole(zmq::socket_t& socket, zmq::message_t& frame) {
    if (!socket || !try_receive(socket, frame)) return false;
    if (discard_rest(socket, frame)) frame.rebuild();  // A message of several parts then reads as malformed.
    return true;
}

}  // namespace

Link::Link(const Options& options, std::shared_ptr<const Waker> waker)
    : brokers_(Endpoint::parse_targets(options.broker)),
      events_override_(options.events.empty() ? std::nullopt : std::optional(Endpoint::parse_target(options.events))),
      keys_(keys_of(options)),
      broker_key_(options.broker_key),
      context_(options.context ? *options.context : Context()),
      resolver_(std::move(waker)),
      topics_{std::string(topic::pulse)} {
    for (const Endpoint& broker : brokers_) {
        if (broker.transport == Endpoint::Transport::inproc && !options.context) {
            throw InvalidInput(broker.text() + " needs a Context, shared by the broker and its nodes");
        }
    }
    // The sockets open later, on the node's thread, where a shortage could only be reported.
    ContextAccess::zmq(context_);
    require_descriptors(descriptors_to_connect);
}

zmq::socket_t Link::make_client_socket(zmq::socket_type type, const Endpoint& address) const {
    if (address.transport == Endpoint::Transport::inproc) ContextAccess::note_inproc_dial(context_, address.text());
    zmq::socket_t socket = make_socket(context_, type);
    socket.set(zmq::sockopt::ipv6, address.is_ipv6());
    socket.set(zmq::sockopt::rcvhwm, 256);
    // This is well above the frame limit, because a socket that receives a larger frame never reconnects.
    socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(4 * limits::max_frame_bytes));
    if (!broker_key_.empty()) {
        socket.set(zmq::sockopt::curve_serverkey, broker_key_);
        socket.set(zmq::sockopt::curve_publickey, keys_.public_key);
        socket.set(zmq::sockopt::curve_secretkey, keys_.secret_key);
    }
    return socket;
}

void Link::dial(bool answered) {
    close_events();
    // An inproc connection waits for its broker for ever, and each one given up would stay in the context till then.
    if (brokers_.size() == 1 && connected_to_.transport == Endpoint::Transport::inproc && control_readiness().up)
        return;
    if (std::exchange(dialled_, true) && (!answered || brokers_.size() > 1)) ++dials_;
    current_ = dials_ % brokers_.size();
    handshakes_.stop(control_);
    control_.close();
    descriptors_[0] = descriptors_[2] = -1;
    resolver_.refresh(brokers_[current_]);
}

void Link::close_events() {
    events_.close();
    events_target_.reset();
    descriptors_[1] = -1;
}

std::string Link::dial_events(const std::string& advertised) {
    close_events();
    try {
        events_target_ = events_override_ ? *events_override_ : Endpoint::parse(advertised);
    } catch (const InvalidInput& error) {
        trouble_ = std::string("the broker gave a ") + error.what();
        return advertised;
    }
    if (events_target_->is_wildcard())
        events_target_->place = connected_to_.is_tcp() ? connected_to_.place : "127.0.0.1";
    resolver_.refresh(*events_target_);
    return events_target_->text();
}

std::optional<Endpoint> Link::address_of(const Endpoint& endpoint, std::size_t turn) {
    const Resolver::Answer answer = resolver_.answer(endpoint);
    trouble_ = answer.addresses.empty() ? answer.error : "";
    if (answer.addresses.empty()) return std::nullopt;
    return answer.addresses[turn % answer.addresses.size()];
}

bool Link::connect() {
    const Waker::Descriptors before = descriptors_;
    try {
        if (!control_ && dialled_) connect_control();
        if (!events_ && events_target_) connect_events();
    } catch (const Unavailable& error) {
        trouble_ = error.what();
    } catch (const zmq::error_t& error) {
        trouble_ = "cannot connect to " + broker() + ": " + error.what();
    }
    return descriptors_ != before;
}

void Link::connect_control() {
    const std::optional<Endpoint> address = address_of(brokers_[current_], dials_ / brokers_.size());
    if (!address) return;
    zmq::socket_t socket = make_client_socket(zmq::socket_type::dealer, *address);
    // Without this option, messages queue while there is no connection, and go to the next broker.
    socket.set(zmq::sockopt::immediate, true);
    // This comes before the socket is kept, so that if it finds no descriptor, the next `connect` tries again.
    if (address->transport != Endpoint::Transport::inproc) handshakes_.start(context_, socket, !broker_key_.empty());
    control_ = std::move(socket);
    connected_to_ = *address;
    descriptors_[0] = control_.get(zmq::sockopt::fd);
    descriptors_[2] = handshakes_.descriptor();
    control_.connect(address->text());
}

HandshakeWatch::Failure Link::handshake_failure(bool joined) {
    if (descriptors_[2] < 0) return {};
    if (!joined) return handshakes_.read();
    // If this connection breaks we soon dial again, and so watch again.
    handshakes_.stop(control_);
    descriptors_[2] = -1;
    return {};
}

void Link::connect_events() {
    const std::optional<Endpoint> address = address_of(*events_target_, events_dials_);
    if (!address) return;
    zmq::socket_t socket = make_client_socket(zmq::socket_type::sub, *address);
    // No high-water mark, because a SUB silently loses the subscriptions beyond it.
    socket.set(zmq::sockopt::sndhwm, 0);
    for (const std::string& topic : topics_) socket.set(zmq::sockopt::subscribe, topic);
    socket.connect(address->text());
    descriptors_[1] = socket.get(zmq::sockopt::fd);
    events_ = std::move(socket);
    events_heard_ = false;
    ++events_dials_;
}

void Link::change(const TopicChange& change) {
    if (change.subscribe) {
        if (topics_.insert(change.topic).second && events_) events_.set(zmq::sockopt::subscribe, change.topic);
    } else if (topics_.erase(change.topic) > 0 && events_) {
        events_.set(zmq::sockopt::unsubscribe, change.topic);
    }
}

void Link::send(const NodeMessage& message) {
    if (!control_ || cut_off_) return;
    frame_.clear();
    encode(message, frame_);
    try_send(control_, frame_);
}

bool Link::receive(zmq::socket_t& socket, zmq::message_t& frame) const {
    while (receive_whole(socket, frame)) {
        if (!cut_off_) return true;
    }
    return false;
}

bool Link::receive_control(zmq::message_t& frame) { return receive(control_, frame); }

bool Link::receive_events(zmq::message_t& frame) {
    if (!receive(events_, frame)) return false;
    // Of a name's addresses, come back to the one that worked.
    if (!std::exchange(events_heard_, true)) --events_dials_;
    return true;
}

Link::Readiness Link::control_readiness() {
    const int events = control_ ? ready_events(control_) : 0;
    return {.up = (events & ZMQ_POLLOUT) != 0, .input = (events & ZMQ_POLLIN) != 0};
}

bool Link::has_events() { return events_ && (ready_events(events_) & ZMQ_POLLIN) != 0; }

void Link::linger() {
    if (control_readiness().up) control_.set(zmq::sockopt::linger, 500);
}

}  // namespace wipecast::detail
