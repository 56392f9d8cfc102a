#pragma once

#include <zmq.hpp>

#include <wipecast/context.hpp>

#include "node/core/reason.hpp"

namespace wipecast::detail {

/// Learns why a socket's handshakes fail, which libzmq tells only a monitor.
class HandshakeWatch {
public:
    struct Failure {
        Reason cause{};        ///< Empty if there is nothing to say.
        bool certain = false;  ///< Otherwise a broken connection would look the same.
    };

    /// Before the socket connects.
    void start(const Context& context, zmq::socket_t& socket, bool has_keys);
    /// Before the socket closes: a monitor that nobody reads would freeze the network thread.
    void stop(zmq::socket_t& socket);
    /// The latest since the last call.
    [[nodiscard]] Failure read();
    /// Negative while it is stopped.
    [[nodiscard]] int descriptor() const { return reports_ ? reports_.get(zmq::sockopt::fd) : -1; }

private:
    zmq::socket_t reports_;
    bool has_keys_ = false;
};

}  // namespace wipecast::detail
