#include "lib/net/endpoint.hpp"

#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {
namespace {

[[noreturn]] void refuse_endpoint(std::string_view text, const std::string& why) {
    throw InvalidInput("bad address " + quote(text) + ": " + why);
}

Endpoint parse_host_and_port(std::string_view text, std::string_view rest) {
    if (rest.find(',') != std::string_view::npos) refuse_endpoint(text, "give one address here, not a list");
    const std::size_t colon = rest.rfind(':');
    if (colon == std::string_view::npos || rest.ends_with(']')) {
        refuse_endpoint(text, "it needs a port, as in tcp://127.0.0.1:7570");
    }
    std::string_view host = rest.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
        refuse_endpoint(text, "put an IPv6 address in brackets, as in tcp://[::1]:7570");
    }
    const auto fits_host = [](char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
               std::string_view(".-_:%").find(c) != std::string_view::npos;
    };
    if (host != "*" && (host.empty() || !std::ranges::all_of(host, fits_host))) {
        refuse_endpoint(text, "the host must be a name or an IP address");
    }
    Endpoint endpoint{.place = std::string(host)};
    const std::string_view port = rest.substr(colon + 1);
    if (port == "*") return endpoint;
    const auto [end, error] = std::from_chars(port.begin(), port.end(), endpoint.port);
    if (error != std::errc{} || end != port.end()) refuse_endpoint(text, "the port must be a number up to 65535");
    return endpoint;
}

}  // namespace

Endpoint Endpoint::parse(std::string_view text) {
    if (printable(text) != text) refuse_endpoint(text, "it has a control character");
    const std::size_t mark = text.find("://");
    if (mark == std::string_view::npos) return parse_host_and_port(text, text);
    const std::string_view scheme = text.substr(0, mark);
    const std::string_view rest = text.substr(mark + 3);
    if (equal_ignoring_case(scheme, "tcp")) return parse_host_and_port(text, rest);
    const bool ipc = equal_ignoring_case(scheme, "ipc");
    if (!ipc && !equal_ignoring_case(scheme, "inproc")) refuse_endpoint(text, "use tcp://, ipc:// or inproc://");
    if (rest.empty() || rest.starts_with('*')) refuse_endpoint(text, ipc ? "it needs a path" : "it needs a name");
    if (constexpr std::size_t longest = sizeof(sockaddr_un::sun_path) - 1; ipc && rest.size() > longest) {
        refuse_endpoint(text, "the path of a socket may have " + std::to_string(longest) + " bytes at most");
    }
    return {.transport = ipc ? Transport::ipc : Transport::inproc, .place = std::string(rest)};
}

Endpoint Endpoint::parse_target(std::string_view text) {
    Endpoint endpoint = parse(text);
    if (endpoint.is_tcp() && (endpoint.place == "*" || endpoint.port == 0)) {
        refuse_endpoint(text, "to connect, name one host and one port");
    }
    return endpoint;
}

std::vector<Endpoint> Endpoint::parse_targets(std::string_view text) {
    std::vector<Endpoint> targets;
    for (std::size_t begin = 0; begin <= text.size();) {
        const std::size_t end = std::min(text.find(',', begin), text.size());
        std::string_view item = text.substr(begin, end - begin);
        item.remove_prefix(std::min(item.find_first_not_of(' '), item.size()));
        targets.push_back(parse_target(item.substr(0, item.find_last_not_of(' ') + 1)));
        begin = end + 1;
    }
    return targets;
}

std::string Endpoint::text() const {
    if (!is_tcp()) return (transport == Transport::ipc ? "ipc://" : "inproc://") + place;
    return "tcp://" + (is_ipv6() ? '[' + place + ']' : place) + ':' + std::to_string(port);
}

bool Endpoint::is_loopback() const {
    return is_tcp() && (place.starts_with("127.") || place == "::1" || place.starts_with("::ffff:127."));
}

std::vector<Endpoint> Endpoint::resolve() const {
    if (!is_tcp() || is_wildcard()) return {*this};
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    addrinfo* first = nullptr;
    if (const int error = getaddrinfo(place.c_str(), nullptr, &hints, &first); error != 0) {
        throw Unavailable("cannot find the host of " + text() + ": " + gai_strerror(error));
    }
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
    std::vector<Endpoint> found;
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        std::array<char, NI_MAXHOST> host{};
        if (getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) == 0) {
            const Endpoint numeric{.place = host.data(), .port = port};
            if (std::ranges::find(found, numeric) == found.end()) found.push_back(numeric);
        }
    }
    if (found.empty()) throw Unavailable("the host of " + text() + " has no address");
    std::ranges::stable_partition(found, [](const Endpoint& endpoint) { return !endpoint.is_ipv6(); });
    return found;
}

}  // namespace wipecast::detail
