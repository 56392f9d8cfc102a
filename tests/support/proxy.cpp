#include "tests/support/proxy.hpp"

#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <vector>

namespace wipecast::test {
namespace {

void send_without_delay(const Descriptor& socket) {
    const int on = 1;
    ::setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/// Closed if nothing listens there.
Descriptor dial_loopback(std::uint16_t port) {
    Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in address = loopback_address(port);
    if (::connect(socket.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
        socket = Descriptor();
    return socket;
}

}  // namespace

Proxy::Proxy(std::string_view target)
    : target_port_(static_cast<std::uint16_t>(std::stoi(std::string(target.substr(target.rfind(':') + 1))))),
      listener_(port_.listen()),
      wake_(checked(::eventfd(0, EFD_CLOEXEC), "eventfd")),
      thread_([this] { serve(); }) {}

Proxy::~Proxy() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    ::eventfd_write(wake_.number(), 1);
    thread_.join();
}

void Proxy::cut() { break_links(Admission::refuse, Admission::serve); }
void Proxy::refuse() { break_links(Admission::refuse, Admission::refuse); }
void Proxy::swallow_open() { break_links(Admission::swallow, Admission::serve); }
void Proxy::swallow_all() { break_links(Admission::swallow, Admission::swallow); }

void Proxy::heal() {
    const std::lock_guard lock(mutex_);
    admission_ = Admission::serve;
}

std::size_t Proxy::connections() const {
    const std::lock_guard lock(mutex_);
    return connections_;
}

void Proxy::break_links(Admission how, Admission from_now) {
    const std::lock_guard lock(mutex_);
    admission_ = from_now;
    for (Link& link : links_) {
        link.swallowed = true;
        for (End* end : {&link.client, &link.server}) {
            end->unsent.clear();
            // Only the proxy's thread closes a socket, since it may be polling this one.
            if (how == Admission::refuse) ::shutdown(end->socket.number(), SHUT_RDWR);
        }
    }
}

void Proxy::serve() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
        std::vector<pollfd> awaited{{wake_.number(), POLLIN, 0}, {listener_.number(), POLLIN, 0}};
        const auto await = [&](const End& end, const End& other) {
            const int events = (other.unsent.empty() ? POLLIN : 0) | (end.unsent.empty() ? 0 : POLLOUT);
            if (events != 0) awaited.push_back({end.socket.number(), static_cast<short>(events), 0});
        };
        for (const Link& link : links_) {
            await(link.client, link.server);
            await(link.server, link.client);
        }
        lock.unlock();
        ::poll(awaited.data(), awaited.size(), -1);
        lock.lock();

        admit();
        for (Link& link : links_) {
            move_bytes(link.client, link.server, link.swallowed);
            move_bytes(link.server, link.client, link.swallowed);
        }
        links_.remove_if([](const Link& link) { return !link.client.socket && !link.server.socket; });
    }
}

void Proxy::admit() {
    Descriptor client(::accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client) return;
    ++connections_;
    if (admission_ == Admission::swallow) {
        links_.push_back({.client = {std::move(client)}, .swallowed = true});
    } else if (admission_ == Admission::serve) {
        Descriptor server = dial_loopback(target_port_);
        if (!server) return;
        send_without_delay(client);
        send_without_delay(server);
        links_.push_back({.client = {std::move(client)}, .server = {std::move(server)}});
    }
}

void Proxy::move_bytes(End& end, End& other, bool swallowed) {
    if (end.socket && other.unsent.empty()) {
        std::array<char, 16384> buffer{};
        const ssize_t count = ::recv(end.socket.number(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (count > 0 && !swallowed) other.unsent.assign(buffer.data(), count);
        if (count == 0 || (count < 0 && errno != EAGAIN)) {
            end.socket = Descriptor();
            if (!swallowed) other.socket = Descriptor();
        }
    }
    if (other.unsent.empty()) return;
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    const ssize_t count = ::send(other.socket.number(), other.unsent.data(), other.unsent.size(), flags);
    if (count >= 0) {
        other.unsent.erase(0, count);
    } else if (errno != EAGAIN) {
        other.unsent.clear();
    }
}

}  // namespace wipecast::test
