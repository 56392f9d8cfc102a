#include "tests/support/port.hpp"

#include <sys/socket.h>

namespace wipecast::test {
namespace {

Descriptor bound_socket(std::uint16_t port) {
    Descriptor socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
    const int on = 1;
    checked(::setsockopt(socket.number(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
    const sockaddr_in address = loopback_address(port);
    checked(::bind(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    return socket;
}

}  // namespace

sockaddr_in loopback_address(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

ReservedPort::ReservedPort() : socket_(bound_socket(0)) {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    checked(::getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    number_ = ntohs(address.sin_port);
}

std::string ReservedPort::endpoint() const { return "tcp://127.0.0.1:" + std::to_string(number_); }

Descriptor ReservedPort::listen() const {
    Descriptor socket = bound_socket(number_);
    checked(::listen(socket.number(), SOMAXCONN), "listen");
    return socket;
}

}  // namespace wipecast::test
