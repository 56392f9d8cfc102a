#include "node/transport/handshake_watch.hpp"

#include <cstdint>
#include <cstring>

#include "lib/net/socket.hpp"
#include "lib/os/random.hpp"

namespace wipecast::detail {

void HandshakeWatch::start(const Context& context, zmq::socket_t& socket, bool has_keys) {
    has_keys_ = has_keys;
    zmq::socket_t reports = make_socket(context, zmq::socket_type::pair);
    reports.set(zmq::sockopt::rcvhwm, 0);
    const std::string address = "inproc://wipecast.handshakes." + std::to_string(random_id());
    const int failures =
        ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
    if (zmq_socket_monitor(socket.handle(), address.c_str(), failures) != 0) throw zmq::error_t();
    reports.connect(address);
    reports_ = std::move(reports);
}

void HandshakeWatch::stop(zmq::socket_t& socket) {
    if (!reports_) return;
    zmq_socket_monitor(socket.handle(), nullptr, 0);
    reports_.close();
}

HandshakeWatch::Failure HandshakeWatch::read() {
    Failure failure;
    for (zmq::message_t part; reports_ && try_receive(reports_, part);) {
        std::uint16_t event = 0;
        if (part.size() >= sizeof event) std::memcpy(&event, part.data(), sizeof event);
        discard_rest(reports_, part);
        if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
            failure = {{Code::rejected, "this node's key is not on its allow-list"}, true};
        } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL) {
            failure = {has_keys_ ? Reason{Code::rejected, "this node has a key, and it uses none"}
                                 : Reason{Code::key_required, "it requires a key, and this node has none"},
                       true};
        } else if (!failure.certain) {
            // A connection that breaks, or that a busy broker closes, looks the same, so this is no rejection.
            failure.cause = {Code::unavailable,
                             has_keys_ ? "probably the broker key given here is not its own, or it uses none"
                                       : "it may require a key, or not be a Wipecast broker, or be waiting for its "
                                         "store or for descriptors"};
        }
    }
    return failure;
}

}  // namespace wipecast::detail
