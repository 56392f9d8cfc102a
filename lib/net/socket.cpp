#include "lib/net/socket.hpp"

#include <cerrno>
#include <string>

#include <wipecast/error.hpp>

#include "lib/net/context.hpp"

namespace wipecast::detail {

zmq::socket_t make_socket(const Context& context, zmq::socket_type type) {
    try {
        zmq::socket_t socket(ContextAccess::zmq(context), type);
        socket.set(zmq::sockopt::linger, 0);
        return socket;
    } catch (const zmq::error_t& error) {
        throw Unavailable(std::string("cannot open a socket: ") + error.what());
    }
}

// The C calls below let us go round again on EINTR, where cppzmq would throw.

bool try_send(zmq::socket_t& socket, std::string_view frame, bool more) {
    while (zmq_send(socket.handle(), frame.data(), frame.size(), ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
        if (zmq_errno() != EINTR) return false;
    }
    return true;
}

bool try_receive(zmq::socket_t& socket, zmq::message_t& part) {
    while (zmq_msg_recv(part.handle(), socket.handle(), ZMQ_DONTWAIT) < 0) {
        if (zmq_errno() != EINTR) return false;
    }
    return true;
}

bool discard_rest(zmq::socket_t& socket, const zmq::message_t& part) {
    if (!part.more()) return false;
    zmq::message_t rest;
    while (try_receive(socket, rest) && rest.more()) {
    }
    return true;
}

int ready_events(zmq::socket_t& socket) {
    int events = 0;
    std::size_t size = sizeof events;
    while (zmq_getsockopt(socket.handle(), ZMQ_EVENTS, &events, &size) < 0) {
        if (zmq_errno() != EINTR) return 0;
    }
    return events;
}

}  // namespace wipecast::detail
