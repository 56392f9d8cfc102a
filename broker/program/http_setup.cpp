#include "broker/program/http_setup.hpp"

#include <algorithm>
#include <sstream>

#include <wipecast/text.hpp>

#include "lib/text/text_file.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

std::string read_token(const std::string& path) {
    std::istringstream words(read_text_file(path));
    std::string token;
    std::string more;
    words >> token >> more;
    if (token.empty() || !more.empty()) throw InvalidInput(printable(path) + " must hold one token, without blanks");
    // Clients disagree on how to send any other byte in a header, and most are invisible marks from a paste.
    if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
        throw InvalidInput("the token in " + printable(path) + " has a character that is not printable ASCII");
    }
    return token;
}

}  // namespace

std::optional<HttpSetup> http_setup_of(const Config& config) {
    // Unasked and without a token, HTTP would let any local user past the keys.
    const bool undoes_keys = !config.key_file.empty() && config.http_token_file.empty();
    if (equal_ignoring_case(config.http, "off") || (config.http.empty() && undoes_keys)) return std::nullopt;
    const Endpoint given = Endpoint::parse(config.http.empty() ? default_http_address : config.http);
    // Resolved once, so that the address that is checked is the one that is bound.
    HttpSetup setup{.address = given.resolve().front()};
    if (!config.http_token_file.empty()) setup.access.token = read_token(config.http_token_file);
    const bool is_local = setup.address.is_loopback();
    if (!is_local && setup.access.token.empty() && !config.broker.insecure) {
        throw InvalidInput("without a token, whoever reaches HTTP on " + printable(config.http) +
                           " could empty every cache; give --http-token-file, or --insecure");
    }
    std::string hosts = config.http_hosts;
    std::ranges::replace(hosts, ',', ' ');
    std::istringstream names(hosts + ' ' + (given.is_wildcard() || given.is_ipv6() ? "" : given.place));
    for (std::string name; names >> name;) {
        if (name.find_first_of("/*") != std::string::npos) {
            throw InvalidInput("--http-hosts: " + quote(name) +
                               " is not a host name; give each in full, with no scheme");
        }
        setup.access.hosts.push_back(name.substr(0, name.find(':')));
    }
    return setup;
}

}  // namespace wipecast::detail
