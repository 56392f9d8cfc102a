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
        bool certain = false;  ///< If false, a broken connection would look the same.
    };

    /// Call it before the socket connects.
    void start(const Context& context, zmq::socket_t& socket, bool has_keys);
    /// Call it before the socket closes: a monitor that nobody reads would freeze the network thread.
    void stop(zmq::socket_t& socket);
    /// The latest failure since the last call.
    [[nodiscard]] Failure read();
    /// Negative while the watch is stopped.
    [[nodiscard]] int descriptor() const { return reports_ ? reports_.get(zmq::sockopt::fd) : -1; }

private:
    zmq::socket_t reports_;
    bool has_keys_ = false;
};

}  // namespace wipecast::detail
