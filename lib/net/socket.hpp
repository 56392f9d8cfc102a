#pragma once

#include <string_view>

#include <zmq.hpp>

#include <wipecast/context.hpp>

#include "lib/os/clock.hpp"

namespace wipecast::detail {

/// A socket that never lingers. Throws Unavailable when the process is out of descriptors or sockets.
[[nodiscard]] zmq::socket_t make_socket(const Context& context, zmq::socket_type type);

/// Sends without blocking. False if the frame was dropped because the peer is absent or full.
bool try_send(zmq::socket_t& socket, std::string_view frame, bool more = false);

/// Receives one part without blocking. False if there is none.
bool try_receive(zmq::socket_t& socket, zmq::message_t& part);

/// Throws away what remains of the message that `part` belongs to. True if there was anything.
bool discard_rest(zmq::socket_t& socket, const zmq::message_t& part);

/// The socket's ZMQ_POLLIN and ZMQ_POLLOUT bits. Asking also rearms its descriptor, which signals only changes.
[[nodiscard]] int ready_events(zmq::socket_t& socket);

}  // namespace wipecast::detail
