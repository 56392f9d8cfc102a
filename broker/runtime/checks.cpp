#include "broker/runtime/checks.hpp"

#include <map>

#include <wipecast/limits.hpp>

#include "broker/store/store.hpp"
#include "broker/transport/channels.hpp"
#include "lib/net/curve.hpp"
#include "lib/postgres/url.hpp"
#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::detail {

namespace {

void check_address(const Endpoint& endpoint, const BrokerOptions& options) {
    if (endpoint.transport == Endpoint::Transport::inproc && !options.context) {
        throw InvalidInput(endpoint.text() + " needs a Context, shared by the broker and its nodes");
    }
    if (!endpoint.is_tcp() || options.insecure || !options.secret_key.empty()) return;
    if (endpoint.is_wildcard() || !endpoint.resolve().front().is_loopback()) {
        throw InvalidInput("without keys, whoever reaches " + endpoint.text() +
                           " could read events and empty every cache; give --key-file and --allow, or --insecure");
    }
}

}  // namespace

Endpoint parse_advertised(const std::string& address) {
    Endpoint endpoint = Endpoint::parse(address);
    if (endpoint.transport == Endpoint::Transport::inproc) {
        throw InvalidInput("bad address " + quote(address) + ": no other process can dial it");
    }
    if (endpoint.is_tcp() && endpoint.port == 0) {
        throw InvalidInput("bad address " + quote(address) + ": name the port that nodes must dial");
    }
    return endpoint;
}

void check_ranges(const BrokerOptions& options) {
    using namespace std::chrono_literals;
    if (options.retry_limit < 1 || options.retry_limit > 100) {
        throw InvalidInput("the retry limit counts attempts in all, and must be from 1 to 100", Code::over_limit);
    }
    if (options.ack_timeout < 1ms || options.ack_timeout > 1h) {
        throw InvalidInput("the ack timeout must be from 1ms to 1h", Code::over_limit);
    }
    if (options.lease < 30ms || options.lease > 24h)
        throw InvalidInput("the lease must be from 30ms to 24h", Code::over_limit);
    if (options.term < 100ms || options.term > 1h)
        throw InvalidInput("the term must be from 100ms to 1h", Code::over_limit);
    if (options.max_nodes < 1) throw InvalidInput("the limit on nodes must be at least 1", Code::over_limit);
}

void check_allowed_key(const AllowedKey& key) {
    if (key.name.empty() || key.name.size() > limits::max_name_bytes || !is_utf8(key.name)) {
        throw InvalidInput("an allowed key needs a name of 1 to 255 bytes of UTF-8");
    }
    check_curve_key(key.public_key, "the public key of " + quote(key.name));
    if (key.role > Role::admin) throw InvalidInput("unknown role; use listen, announce or admin");
    if (key.role == Role::listen && !key.entities.empty()) {
        throw InvalidInput(quote(key.name) + " may only listen, and entities limit only what a key may announce");
    }
    for (const std::string& entity : key.entities) check_entity(entity);
}

void check_allowed_keys(const std::vector<AllowedKey>& allowed) {
    std::map<std::string_view, std::string_view> names;
    for (const AllowedKey& key : allowed) {
        check_allowed_key(key);
        const auto [earlier, is_new] = names.emplace(key.public_key, key.name);
        if (!is_new) throw InvalidInput(quote(key.name) + " has the same key as " + quote(earlier->second));
    }
}

void check_options(const BrokerOptions& options) {
    check_guards(options.guards);
    check_ranges(options);
    check_store_name(options.store);
    if (!options.advertise_events.empty()) std::ignore = parse_advertised(options.advertise_events);
    if (postgres::is_url(options.store) && options.sync != Sync::always) {
        throw InvalidInput("--sync os is for SQLite; leadership needs each write to PostgreSQL to be durable");
    }
    if (!options.secret_key.empty()) check_curve_key(options.secret_key, "the broker's secret key");
    if (options.secret_key.empty() && !options.allowed_keys.empty()) {
        throw InvalidInput("an allow-list needs the broker's own secret key too");
    }
    check_allowed_keys(options.allowed_keys);
    check_address(Endpoint::parse(options.listen), options);
    check_address(events_endpoint_of(options), options);
}

}  // namespace wipecast::detail
