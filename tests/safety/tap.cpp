#include "tests/safety/tap.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace wipecast::test {

Tap::Tap(const std::string& target)
    : target_port_(static_cast<std::uint16_t>(std::stoi(target.substr(target.rfind(':') + 1)))),
      listener_(port_.listen()),
      thread_([this] { serve(); }) {}

Tap::~Tap() {
    stopping_ = true;
    thread_.join();
}

std::string Tap::capture() const {
    const std::lock_guard lock(mutex_);
    std::string bytes;
    for (const End& end : ends_) bytes += end.said;
    return bytes;
}

void Tap::serve() {
    while (!stopping_) {
        std::vector<pollfd> awaited{{listener_.number(), POLLIN, 0}};
        for (const End& end : ends_) awaited.push_back({end.socket.number(), POLLIN, 0});
        ::poll(awaited.data(), awaited.size(), 20);
        const std::lock_guard lock(mutex_);
        admit();
        for (std::size_t index = 0; index < ends_.size(); ++index) pass_on(ends_[index], ends_[index ^ 1U]);
    }
}

void Tap::admit() {
    Descriptor client(::accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) return;
    Descriptor server(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address = loopback_address(target_port_);
    if (::connect(server.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return;
    ends_.push_back({std::move(client)});
    ends_.push_back({std::move(server)});
}

void Tap::pass_on(End& from, End& to) {
    if (!from.socket) return;
    std::array<char, 16384> buffer{};
    const ssize_t count = ::recv(from.socket.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count < 0 && errno == EAGAIN) return;
    if (count > 0) from.said.append(buffer.data(), count);
    if (count > 0 && ::send(to.socket.number(), buffer.data(), count, MSG_NOSIGNAL) == count) return;
    from.socket = Descriptor();
    to.socket = Descriptor();
}

}  // namespace wipecast::test
