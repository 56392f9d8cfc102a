#include "tests/safety/raw_peer.hpp"

#include "lib/net/curve.hpp"
#include "lib/net/socket.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::test {

RawPeer::RawPeer(const Options& options)
    : options_(options),
      context_(options.context ? *options.context : Context()),
      control_(open(zmq::socket_type::dealer, options.broker)) {}

zmq::socket_t RawPeer::open(zmq::socket_type type, const std::string& endpoint) const {
    zmq::socket_t socket = detail::make_socket(context_, type);
    socket.set(zmq::sockopt::sndtimeo, static_cast<int>(patience.count()));
    socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
    if (!options_.secret_key.empty()) {
        socket.set(zmq::sockopt::curve_serverkey, options_.broker_key);
        socket.set(zmq::sockopt::curve_publickey, detail::public_key_of(options_.secret_key));
        socket.set(zmq::sockopt::curve_secretkey, options_.secret_key);
    }
    if (type == zmq::socket_type::sub) socket.set(zmq::sockopt::subscribe, "");
    socket.connect(endpoint);
    return socket;
}

std::string RawPeer::hello(detail::Secret secret, const std::string& name) {
    header.secret = secret;
    send(detail::Hello{.attempt = ++attempts_, .id = secret.value(), .name = name});
    while (true) {
        const detail::BrokerMessage answer = receive();
        if (const auto* rejected = std::get_if<detail::Rejected>(&answer.body)) return rejected->reason;
        if (!std::holds_alternative<detail::Welcome>(answer.body)) continue;
        header.run = answer.run;
        header.session = answer.session;
        return "";
    }
}

detail::Subscribed RawPeer::subscribe(const std::string& entity) {
    send(detail::Subscribe{.request = 1, .add = {{.entity = entity}}, .complete = true});
    return await<detail::Subscribed>();
}

void RawPeer::send(Body body) {
    header.body = std::move(body);
    std::string frame;
    detail::encode(header, frame);
    send_bytes(frame);
}

void RawPeer::send_bytes(std::string_view frame) {
    while (zmq_send(control_.handle(), frame.data(), frame.size(), 0) < 0) {
        if (zmq_errno() != EINTR) throw std::runtime_error("the broker takes nothing more");
    }
}

detail::BrokerMessage RawPeer::receive() {
    zmq::message_t frame;
    while (zmq_msg_recv(frame.handle(), control_.handle(), 0) < 0) {
        if (zmq_errno() != EINTR) throw std::runtime_error("no answer from the broker");
    }
    replies_ += frame.to_string_view();
    return detail::decode_broker_message(frame.to_string_view()).value();
}

void RawPeer::open_events(const std::string& endpoint) { events_ = open(zmq::socket_type::sub, endpoint); }

const std::string& RawPeer::broadcasts() {
    for (zmq::message_t frame; detail::try_receive(events_, frame);) broadcasts_ += frame.to_string_view();
    return broadcasts_;
}

detail::Chunk raw_update(std::uint64_t id, const std::string& entity, std::string_view key) {
    std::string block{'\1', '\0', static_cast<char>(key.size() & 0xFFU), static_cast<char>(key.size() >> 8U)};
    block += key;
    return {.id = id, .entity = entity, .count = 1, .block = std::make_shared<const std::string>(std::move(block))};
}

}  // namespace wipecast::test
