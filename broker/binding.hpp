#pragma once

#include <zmq.hpp>

#include "lib/src/descriptor.hpp"
#include "lib/src/endpoint.hpp"

namespace wipecast::detail {

/// An address that one of the broker's sockets is bound to.
class Binding {
public:
    /// Binds `socket`. Throws Unavailable, with the address and the cause on one line.
    Binding(zmq::socket_t& socket, const Endpoint& wanted);
    ~Binding();
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
    Binding(Binding&&) = delete;
    Binding& operator=(Binding&&) = delete;

    /// With a numeric host, and the port that was picked if it was 0.
    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

    /// Closes every connection that came through it, in the background.
    void unbind(zmq::socket_t& socket) const;
    /// False if the address is not free yet.
    [[nodiscard]] bool bind_again(zmq::socket_t& socket);

private:
    void claim_path();

    Endpoint endpoint_;
    std::string bound_as_;  ///< libzmq's own name for it.
    Descriptor path_lock_;
};

}  // namespace wipecast::detail
