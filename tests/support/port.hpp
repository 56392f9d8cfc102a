#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>

#include "tests/support/descriptor.hpp"

namespace wipecast::test {

[[nodiscard]] sockaddr_in loopback_address(std::uint16_t port);

/// Holds a free loopback port, so that no other test is given it. Connections to it are refused until a server binds
/// it with SO_REUSEADDR, as a broker does. So it is also an address at which there is surely no broker.
class ReservedPort {
public:
    ReservedPort();

    [[nodiscard]] std::uint16_t number() const { return number_; }
    /// Such as "tcp://127.0.0.1:40123".
    [[nodiscard]] std::string endpoint() const;
    /// A new non-blocking socket that listens on the port.
    [[nodiscard]] Descriptor listen() const;

private:
    Descriptor socket_;
    std::uint16_t number_ = 0;
};

}  // namespace wipecast::test
