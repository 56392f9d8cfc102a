#include "broker/program/settings.hpp"

#include <charconv>

#include <wipecast/text.hpp>

#include "broker/runtime/checks.hpp"
#include "broker/store/store.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

unsigned parse_count(std::string_view text) {
    unsigned count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc{} || end != text.end()) throw InvalidInput(quote(text) + " is not a whole number");
    return count;
}

bool parse_switch(std::string_view text) {
    for (const char* yes : {"true", "yes", "on", "1"}) {
        if (equal_ignoring_case(text, yes)) return true;
    }
    for (const char* no : {"false", "no", "off", "0"}) {
        if (equal_ignoring_case(text, no)) return false;
    }
    throw InvalidInput(quote(text) + " is neither true nor false");
}

Sync parse_sync(std::string_view text) {
    if (equal_ignoring_case(text, "always")) return Sync::always;
    if (equal_ignoring_case(text, "os")) return Sync::os;
    const auto nearest = nearest_name(text, {"always", "os"});
    throw InvalidInput("unknown value " + quote(text) +
                       (nearest ? "; did you mean " + *nearest + "?" : "; use always or os"));
}

std::string parse_address(const std::string& text) {
    std::ignore = Endpoint::parse(text);
    return text;
}

std::string parse_events(const std::string& text) {
    try {
        return parse_address(text);
    } catch (const InvalidInput& error) {
        if (text.find(',') == std::string::npos) throw;
        throw InvalidInput(std::string(error.what()) +
                           "; behind port mappings, give each broker its own --advertise-events");
    }
}

std::string parse_http(const std::string& text) {
    std::string address = text.starts_with("http://") ? text.substr(std::string_view("http://").size()) : text;
    if (!equal_ignoring_case(address, "off") && !Endpoint::parse(address).is_tcp())
        throw InvalidInput("use HOST:PORT, or off");
    return address;
}

std::string parse_store(const std::string& text) {
    check_store_name(text);
    return text;
}

std::string parse_path(const std::string& text) {
    if (text.empty()) throw InvalidInput("the path is empty");
    return text;
}

template <typename Field, typename Parse>
auto into(Field BrokerOptions::* field, Parse parse) {
    return [=](Config& config, const std::string& text) { config.broker.*field = parse(text); };
}

template <typename Field, typename Parse>
auto into(Field Config::* field, Parse parse) {
    return [=](Config& config, const std::string& text) { config.*field = parse(text); };
}

std::vector<Setting> make_settings() {
    using Options = BrokerOptions;
    const Options usual = Config().broker;
    return {
        {"listen", "ENDPOINT", usual.listen, "Where nodes connect", into(&Options::listen, parse_address)},
        {"events", "ENDPOINT", "", "Where events are published; by default the next port",
         into(&Options::events, parse_events)},
        {"advertise-events", "ENDPOINT", "", "The events address that nodes are told, behind a port mapping or a proxy",
         into(&Options::advertise_events, [](const std::string& text) { return parse_advertised(text).text(); })},
        {"http", "HOST:PORT|off", default_http_address, "Where HTTP is served; off by default with keys and no token",
         into(&Config::http, parse_http)},
        {"http-token-file", "FILE", "", "Holds the token that HTTP requests must give",
         into(&Config::http_token_file, parse_path)},
        {"http-hosts", "NAME,...", "", "Host names by which HTTP is reached without a token",
         into(&Config::http_hosts, [](const std::string& names) { return names; })},
        {"store", "STORE", usual.store,
         "A SQLite file for the log, postgresql://... for one that brokers share, or memory",
         into(&Options::store, parse_store)},
        {"term", "TIME", format_duration(usual.term),
         "With PostgreSQL, how long a leader may be silent before a standby takes over",
         into(&Options::term, parse_duration)},
        {"sync", "always|os", "always", "With os, a crash of the machine resets every node",
         into(&Options::sync, parse_sync)},
        {"new-history", "", "", "Empty the log and reset every node, as after restoring a backup",
         into(&Options::new_history, parse_switch)},
        {"retry-limit", "N", std::to_string(usual.retry_limit), "Attempts in all before a failure is recorded",
         into(&Options::retry_limit, parse_count)},
        {"ack-timeout", "TIME", format_duration(usual.ack_timeout), "How long the first attempt may go unacknowledged",
         into(&Options::ack_timeout, parse_duration)},
        {"lease", "TIME", format_duration(usual.lease), "The longest that a node stays fresh without the broker",
         into(&Options::lease, parse_duration)},
        {"retain", "SIZE", format_size(usual.retain), "How much log is kept for nodes that fall behind",
         into(&Options::retain, parse_size)},
        {"max-nodes", "N", std::to_string(usual.max_nodes), "How many nodes may have a session at once",
         into(&Options::max_nodes, parse_count)},
        {"key-file", "FILE", "", "The broker's secret key, from wipecast keygen", into(&Config::key_file, parse_path)},
        {"allow", "FILE", "", "The keys that may connect; SIGHUP reads it again",
         into(&Config::allow_file, parse_path)},
        {"insecure", "", "", "Listen beyond loopback without keys, or without a token",
         into(&Options::insecure, parse_switch)},
    };
}

}  // namespace

void Setting::apply(Config& config, const std::string& text, const std::string& source) const {
    try {
        if (text.find('\0') != std::string::npos) throw InvalidInput("the value has a NUL byte");
        set(config, text);
        check_ranges(config.broker);
    } catch (const InvalidInput& error) {
        throw InvalidInput(source + ": " + error.what(), error.code());
    }
}

const std::vector<Setting>& all_settings() {
    static const std::vector<Setting> settings = make_settings();
    return settings;
}

}  // namespace wipecast::detail
