#include "broker/transport/channels.hpp"

#include <wipecast/limits.hpp>

#include "lib/net/socket.hpp"
#include "lib/wire/block.hpp"
#include "lib/wire/codec.hpp"
#include "lib/wire/topic.hpp"

namespace wipecast::detail {
namespace {

constexpr int connection_backlog = 4096;

zmq::socket_t make_server_socket(const Context& context, zmq::socket_type type) {
    zmq::socket_t socket = make_socket(context, type);
    socket.set(zmq::sockopt::backlog, connection_backlog);
    // We cannot close one peer, so the kernel must find the connections of a host that has vanished.
    socket.set(zmq::sockopt::tcp_keepalive, 1);
    socket.set(zmq::sockopt::tcp_keepalive_idle, 60);
    socket.set(zmq::sockopt::tcp_keepalive_intvl, 15);
    return socket;
}

zmq::socket_t make_control_socket(const Context& context) {
    zmq::socket_t socket = make_server_socket(context, zmq::socket_type::router);
    // The marks count frames for each peer, so they set what one peer can make us hold.
    socket.set(zmq::sockopt::sndhwm, 256);
    socket.set(zmq::sockopt::rcvhwm, 32);
    // The size is above the frame limit, so that the codec sees and counts a frame that is somewhat too large.
    socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(2 * limits::max_frame_bytes));
    return socket;
}

zmq::socket_t make_events_socket(const Context& context, std::uint64_t retain) {
    zmq::socket_t socket = make_server_socket(context, zmq::socket_type::xpub);
    // A stalled subscriber's queue keeps frames alive after the log has dropped them, so hold it to the log's size.
    socket.set(zmq::sockopt::sndhwm, static_cast<int>(std::clamp<std::uint64_t>(retain / max_block_bytes, 64, 1024)));
    socket.set(zmq::sockopt::maxmsgsize, std::int64_t{1024});
    return socket;
}

zmq::socket_t guarded(zmq::socket_t socket, const Gatekeeper* gatekeeper) {
    if (gatekeeper != nullptr) gatekeeper->guard(socket);
    return socket;
}

}  // namespace

Endpoint events_endpoint_of(const BrokerOptions& options) {
    if (!options.events.empty()) return Endpoint::parse(options.events);
    Endpoint endpoint = Endpoint::parse(options.listen);
    if (!endpoint.is_tcp()) return Endpoint::parse(endpoint.text() + ".events");
    if (endpoint.port == UINT16_MAX) throw InvalidInput("no port follows 65535; give an address for events");
    if (endpoint.port != 0) ++endpoint.port;
    return endpoint;
}

Channels::Channels(const BrokerOptions& options)
    : context_(options.context ? *options.context : Context()),
      gatekeeper_(options.secret_key.empty()
                      ? nullptr
                      : std::make_unique<Gatekeeper>(context_, options.secret_key, options.allowed_keys)),
      checks_keys_(gatekeeper_ && Endpoint::parse(options.listen).transport != Endpoint::Transport::inproc),
      control_(guarded(make_control_socket(context_), gatekeeper_.get())),
      events_(guarded(make_events_socket(context_, options.retain), gatekeeper_.get())),
      control_binding_(context_, control_, Endpoint::parse(options.listen)),
      events_binding_(context_, events_, events_endpoint_of(options)),
      descriptors_{control_.get(zmq::sockopt::fd), events_.get(zmq::sockopt::fd),
                   gatekeeper_ ? gatekeeper_->descriptor() : -1} {}

std::optional<Incoming> Channels::receive() {
    zmq::message_t part;
    control_unread_ = control_unread_ && try_receive(control_, part);
    if (!control_unread_) return std::nullopt;
    Incoming incoming{.peer = {.route = part.to_string()}};
    if (part.more() && try_receive(control_, part) && !discard_rest(control_, part)) {
        incoming.message = decode_node_message(part.to_string_view());
        if (checks_keys_) {
            const char* key = zmq_msg_gets(part.handle(), "User-Id");
            incoming.peer.key = key == nullptr ? "" : key;
            incoming.peer.granted = gatekeeper_->rights_of(incoming.peer.key);
        }
    }
    return incoming;
}

void Channels::serve_subscribers() {
    constexpr int most_at_once = 4096;
    zmq::message_t part;
    for (int read = 0; read < most_at_once; ++read) {
        events_unread_ = events_unread_ && try_receive(events_, part);
        if (!events_unread_) return;
        const std::string_view change = part.to_string_view();
        const bool subscribes_to_probe = change.size() > 2 && change[0] == 1 && change[1] == topic::probe_mark;
        if (subscribes_to_probe && change.find('\0') == change.size() - 1) try_send(events_, change.substr(1));
    }
}

void Channels::publish(const BrokerMessage& message) {
    if (bind_events_at_ != never) return;
    const auto* events = std::get_if<Events>(&message.body);
    frame_.assign(events != nullptr ? topic::of_entity(events->batches.front().entity) : std::string(topic::pulse));
    encode(message, frame_);
    try_send(events_, frame_);
    events_unread_ = true;
}

void Channels::reply(const Addressed& reply) {
    frame_.clear();
    encode(reply.message, frame_);
    if (try_send(control_, reply.route, true)) try_send(control_, frame_);
    control_unread_ = true;
}

bool Channels::reach(const Addressed& call) {
    frame_.clear();
    encode(call.message, frame_);
    std::ignore = ready_events(control_);  // A send alone may not take in the news of a closed connection.
    control_.set(zmq::sockopt::router_mandatory, true);
    const bool routed = try_send(control_, call.route, true);
    const bool is_gone = !routed && zmq_errno() == EHOSTUNREACH;
    if (routed) try_send(control_, frame_);
    control_.set(zmq::sockopt::router_mandatory, false);
    control_unread_ = true;
    return !is_gone;
}

void Channels::serve_connections(std::vector<Diagnostic>& diagnostics) {
    constexpr int most_at_once = 256;
    for (int read = 0; read < most_at_once && gate_unread_; ++read) {
        gate_unread_ = gatekeeper_ && gatekeeper_->answer(diagnostics);
    }
    const Instant now = BootClock::now();
    if (now >= bind_events_at_) bind_events_again(diagnostics);
    shedder_.check({control_binding_.listener(), events_binding_.listener()}, now, diagnostics);
    serve_subscribers();
}

std::vector<std::string> Channels::set_allowed_keys(const std::vector<AllowedKey>& allowed) {
    std::vector<std::string> revoked = gatekeeper_->replace(allowed);
    if (!revoked.empty() && bind_events_at_ == never && events_endpoint().transport != Endpoint::Transport::inproc) {
        // libzmq checks a key only at the handshake, and cannot close one peer.
        shedder_.stop();
        events_binding_.unbind(events_);
        events_unread_ = true;
        bind_events_at_ = BootClock::now() + Millis(20);
    }
    return revoked;
}

void Channels::bind_events_again(std::vector<Diagnostic>& diagnostics) {
    events_unread_ = true;
    if (events_binding_.bind_again(events_)) {
        bind_events_at_ = never;
        failed_binds_ = 0;
        shedder_.stop();
        return;
    }
    bind_events_at_ = BootClock::now() + backoff(Millis(20), failed_binds_);
    if (++failed_binds_ == 5) {
        diagnostics.push_back(
            {Diagnostic::Level::error,
             "cannot listen on " + events_endpoint().text() + " again; events go over control until it works",
             Code::events_unheard});
    }
}

void Channels::on_signalled(const std::array<bool, 3>& ready) {
    control_unread_ = control_unread_ || ready[0];
    events_unread_ = events_unread_ || ready[1];
    gate_unread_ = gate_unread_ || ready[2];
}

}  // namespace wipecast::detail
