#include "broker/http/guard.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include <boost/beast/core/detail/base64.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

using detail::equal_ignoring_case;

/// Takes as long wherever they differ.
bool is_token(std::string_view given, std::string_view token) {
    std::size_t difference = given.size() ^ token.size();
    for (std::size_t index = 0; index < given.size(); ++index) {
        difference |= static_cast<unsigned char>(given[index] ^ token[index % token.size()]);
    }
    return difference == 0;
}

bool holds_token(std::string_view authorization, std::string_view token) {
    const std::string_view scheme = authorization.substr(0, authorization.find(' '));
    const std::string_view given =
        authorization.substr(std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
    if (equal_ignoring_case(scheme, "Bearer")) return is_token(given, token);
    if (!equal_ignoring_case(scheme, "Basic")) return false;
    // The decoder reads the byte after its input, so it gets a string.
    const std::string encoded(given);
    std::string pair(encoded.size() + 3, '\0');
    pair.resize(boost::beast::detail::base64::decode(pair.data(), encoded.c_str(), encoded.size()).first);
    return is_token(pair, token) || is_token(std::string_view(pair).substr(pair.find(':') + 1), token);
}

/// A page whose own name has been pointed at us would pass the test of Origin, but it cannot be one of these.
bool is_our_name(const std::string& host, const Access& access) {
    const bool bracketed = host.starts_with('[');
    const std::string name = bracketed ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
    in6_addr address{};
    if (inet_pton(bracketed ? AF_INET6 : AF_INET, name.c_str(), &address) == 1) return true;
    const auto is_it = [&](std::string_view known) { return equal_ignoring_case(name, known); };
    return host.empty() || is_it("localhost") || std::ranges::any_of(access.hosts, is_it);
}

bool is_from_another_origin(const Request& request) {
    const std::string host = request.header("host");
    const std::string origin = request.header("origin");
    if (request.headers.contains("origin")) {
        return !equal_ignoring_case(origin, "http://" + host) && !equal_ignoring_case(origin, "https://" + host);
    }
    const std::string site = request.header("sec-fetch-site");
    const bool follows_link = request.method == "GET" && request.header("sec-fetch-dest") == "document";
    return (site == "cross-site" || site == "same-site") && !follows_link;
}

}  // namespace

void admit(const Request& request, const Access& access) {
    if (is_from_another_origin(request)) throw Refusal(403, "a web page on another origin may not use this broker");
    if (access.token.empty()) {
        if (is_our_name(request.header("host"), access)) return;
        throw Refusal(403, "the Host " + detail::quote(request.header("host")) +
                               " is not a name of this broker; add it to --http-hosts, or use a token");
    }
    if (request.is_probe() || holds_token(request.header("authorization"), access.token)) return;
    throw Refusal(401, "the token is missing or wrong; send it as a Bearer token, or as the password of Basic",
                  {{"WWW-Authenticate", R"(Basic realm="Wipecast", charset="UTF-8")"}});
}

}  // namespace wipecast::http
