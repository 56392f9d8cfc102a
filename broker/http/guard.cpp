#include "broker/http/guard.hpp"

#include <arpa/inet.h>
#include <sodium/utils.h>

#include <algorithm>

#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

using detail::equal_ignoring_case;

/// The comparison takes as long wherever the two differ, and whatever the length of `given`.
bool is_token(std::string_view given, std::string_view token) {
    std::string fitted(given);
    fitted.resize(token.size());
    return sodium_memcmp(fitted.data(), token.data(), token.size()) == 0 && given.size() == token.size();
}

bool holds_token(std::string_view authorization, std::string_view token) {
    const std::string_view scheme = authorization.substr(0, authorization.find(' '));
    const std::string_view given =
        authorization.substr(std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
    if (equal_ignoring_case(scheme, "Bearer")) return is_token(given, token);
    if (!equal_ignoring_case(scheme, "Basic")) return false;
    std::string pair(given.size(), '\0');
    std::size_t size = 0;
    // Clients differ on padding, so it is skipped.
    if (sodium_base642bin(reinterpret_cast<unsigned char*>(pair.data()), pair.size(), given.data(), given.size(), "=",
                          &size, nullptr, sodium_base64_VARIANT_ORIGINAL_NO_PADDING) != 0) {
        return false;
    }
    pair.resize(size);
    return is_token(pair, token) || is_token(std::string_view(pair).substr(pair.find(':') + 1), token);
}

/// A web page whose own name has been pointed at this broker passes the test of Origin, but its Host fails this one.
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
    if (is_from_another_origin(request)) {
        throw Refusal(403, Code::forbidden, "a web page on another origin may not use this broker");
    }
    if (access.token.empty()) {
        if (is_our_name(request.header("host"), access)) return;
        throw Refusal(403, Code::forbidden,
                      "the Host " + detail::quote(request.header("host")) +
                          " is not a name of this broker; add it to --http-hosts, or use a token");
    }
    if (request.is_probe() || holds_token(request.header("authorization"), access.token)) return;
    const bool is_wrong = !request.header("authorization").empty();
    // Offered Basic, a browser would hold up each of the page's polls behind a dialog, and the page could not say why.
    const bool is_poll = is_wrong && request.header("x-requested-with") == "wipecast-page";
    throw Refusal(
        401, is_wrong ? Code::rejected : Code::key_required,
        "the token is missing or wrong; send it as a Bearer token, or as the password of Basic",
        {{"WWW-Authenticate", is_poll ? R"(Bearer realm="Wipecast")" : R"(Basic realm="Wipecast", charset="UTF-8")"}});
}

}  // namespace wipecast::http
