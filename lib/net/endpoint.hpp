#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::detail {

/// An address that we have checked ourselves, since libzmq binds port 99999 as 34463 and takes any host name quietly.
struct Endpoint {
    enum class Transport : std::uint8_t { tcp, ipc, inproc };
    Transport transport = Transport::tcp;
    std::string place{};  ///< A host (IPv6 without brackets), a path or a name.
    std::uint16_t port = 0;

    /// A bare HOST:PORT means tcp. Throws InvalidInput.
    [[nodiscard]] static Endpoint parse(std::string_view text);
    /// The same, for an address to connect to: it needs a real host and port.
    [[nodiscard]] static Endpoint parse_target(std::string_view text);
    /// Targets with commas between them.
    [[nodiscard]] static std::vector<Endpoint> parse_targets(std::string_view text);

    [[nodiscard]] std::string text() const;
    [[nodiscard]] bool is_tcp() const { return transport == Transport::tcp; }
    [[nodiscard]] bool is_ipv6() const { return is_tcp() && place.find(':') != std::string::npos; }
    [[nodiscard]] bool is_wildcard() const { return is_tcp() && (place == "*" || place == "0.0.0.0" || place == "::"); }
    /// For a numeric host only.
    [[nodiscard]] bool is_loopback() const;

    /// This endpoint with each numeric address of its host, IPv4 first. It may block on a name server.
    /// Throws Unavailable if the name is unknown.
    [[nodiscard]] std::vector<Endpoint> resolve() const;

    bool operator==(const Endpoint&) const = default;
};

}  // namespace wipecast::detail
