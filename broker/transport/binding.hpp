#pragma once

#include <zmq.hpp>

#include <wipecast/context.hpp>

#include "lib/net/endpoint.hpp"
#include "lib/os/descriptor.hpp"

namespace wipecast::detail {

/// An address that one of the broker's sockets is bound to.
class Binding {
public:
    /// Binds `socket`. Throws Unavailable, with the address and the cause on one line.
    Binding(Context context, zmq::socket_t& socket, const Endpoint& wanted);
    ~Binding();
    Binding(const Binding&) = delete;
    Binding& operator=(const Binding&) = delete;
    Binding(Binding&&) = delete;
    Binding& operator=(Binding&&) = delete;

    /// The address as bound, with a numeric host, and the port that was picked if it was 0.
    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }
    /// The descriptor of libzmq's listening socket; negative if there is none.
    [[nodiscard]] int listener() const { return listener_; }

    /// Closes every connection that came through it, in the background.
    void unbind(zmq::socket_t& socket);
    /// False if the address is not free yet.
    [[nodiscard]] bool bind_again(zmq::socket_t& socket);

private:
    void claim_path();
    /// Returns libzmq's error, or 0.
    int bind(zmq::socket_t& socket);

    Context context_;
    int listener_ = -1;
    Endpoint endpoint_;
    std::string bound_as_;  ///< libzmq's own name for it.
    Descriptor path_lock_;
};

}  // namespace wipecast::detail
