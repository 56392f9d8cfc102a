#pragma once

#include <zmq.hpp>

namespace wipecast::bench {

/// Without high-water marks nothing is dropped; the sender's window bounds the queues.
inline zmq::socket_t unbounded_socket(zmq::context_t& context, zmq::socket_type type) {
    zmq::socket_t socket(context, type);
    socket.set(zmq::sockopt::sndhwm, 0);
    socket.set(zmq::sockopt::rcvhwm, 0);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::backlog, 1024);
    return socket;
}

}  // namespace wipecast::bench
