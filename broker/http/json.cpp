#include "broker/http/json.hpp"

#include <array>
#include <cstdio>
#include <ctime>
#include <numeric>
#include <utility>

#include <nlohmann/json.hpp>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

using Json = nlohmann::ordered_json;

std::string dumped(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

/// As text, since JavaScript would round a 64-bit number.
std::string id_text(std::uint64_t id) {
    std::array<char, 17> text{};
    std::ignore = std::snprintf(text.data(), text.size(), "%016llx", static_cast<unsigned long long>(id));
    return text.data();
}

std::string time_text(WallTime time) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(time);
    const std::time_t seconds = whole.time_since_epoch().count();
    std::tm parts{};
    gmtime_r(&seconds, &parts);
    std::array<char, 48> text{};
    std::ignore = std::strftime(text.data(), text.size(), "%FT%T.", &parts);
    return text.data() + std::to_string(1000 + (time - whole).count()).substr(1) + 'Z';
}

const char* role_text(BrokerRole role) { return role == BrokerRole::leader ? "leader" : "standby"; }

template <typename Items, typename Convert>
Json array_of(const Items& items, const Convert& convert) {
    Json array = Json::array();
    for (const auto& item : items) array.push_back(convert(item));
    return array;
}

/// Reads events as they come, so that a hostile body builds no tree and a key such as 1e5 stays that text.
class EventReader : public nlohmann::json_sax<Json> {
public:
    detail::Submission events;

    bool null() override { return wrong_shape(); }
    bool boolean(bool /*value*/) override { return wrong_shape(); }
    bool binary(binary_t& /*value*/) override { return wrong_shape(); }
    bool number_integer(number_integer_t value) override { return take(std::to_string(value)); }
    bool number_unsigned(number_unsigned_t value) override { return take(std::to_string(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return take(text); }
    bool string(string_t& text) override { return take(text); }
    bool start_array(std::size_t /*size*/) override {
        return (!in_event_ && !std::exchange(in_array_, true)) || wrong_shape();
    }
    bool end_array() override { return true; }
    bool start_object(std::size_t /*size*/) override { return !std::exchange(in_event_, true) || wrong_shape(); }

    bool key(string_t& name) override {
        for (const char* known : {"entity", "action", "key"}) {
            if (!detail::equal_ignoring_case(name, known)) continue;
            field_ = known;
            if (fields_.contains(field_)) throw InvalidInput(field_ + " is given twice");
            return true;
        }
        throw InvalidInput("unknown field " + detail::quote(name) + "; use entity, action and key");
    }

    bool end_object() override {
        const bool is_reset = detail::equal_ignoring_case(field("action"), "reset");
        if (is_reset && !fields_["key"].empty()) throw InvalidInput("a reset drops every key, and takes none");
        events.add(field("entity"),
                   is_reset ? detail::reset_code : static_cast<std::uint8_t>(parse_action(field("action"))),
                   field("key"));
        fields_.clear();
        in_event_ = false;
        return true;
    }

    bool parse_error(std::size_t byte, const std::string& /*token*/, const Json::exception& /*error*/) override {
        throw InvalidInput("the body is not valid JSON at byte " + std::to_string(byte));
    }

    [[nodiscard]] std::string place() const {
        return in_array_ ? "event " + std::to_string(events.events() + 1) + ": " : "";
    }

private:
    bool take(const std::string& text) {
        if (!in_event_) return wrong_shape();
        fields_[field_] = text;
        return true;
    }
    [[nodiscard]] const std::string& field(const std::string& name) const {
        if (!fields_.contains(name)) throw InvalidInput(name + " is missing");
        return fields_.at(name);
    }
    [[nodiscard]] bool wrong_shape() const {
        throw InvalidInput(in_event_ ? field_ + " must be a string"
                                     : "expected an object with entity, action and key, or an array of them");
    }

    bool in_array_ = false;
    bool in_event_ = false;
    std::string field_;
    std::map<std::string, std::string> fields_;
};

Json json_of_node(const NodeStatus& node) {
    return {{"name", node.name},
            {"id", id_text(node.id)},
            {"host", node.host},
            {"entities", node.entities},
            {"entity_count", node.entity_count},
            {"every_entity", node.every_entity},
            {"observer", node.observer},
            {"fresh", node.fresh},
            {"reason", node.reason},
            {"lag_events", node.lag_events},
            {"lag_ms", node.lag.count()},
            {"retransmissions", node.retransmissions},
            {"silent_ms", node.silent_for.count()},
            {"unheard_events", node.unheard_events}};
}

Json json_of_lost(const LostNode& node) {
    return {
        {"name", node.name}, {"id", id_text(node.id)}, {"host", node.host}, {"last_heard", time_text(node.last_heard)}};
}

}  // namespace

Response Refusal::response() const {
    return {.status = status_, .body = dumped({{"error", what()}}), .headers = headers_};
}

namespace json {

detail::Submission parse_events(std::string_view body) {
    EventReader reader;
    try {
        // The parser would take a NUL for the end, and drop what follows.
        if (body.find('\0') != std::string_view::npos) throw InvalidInput("the body has a NUL byte; send UTF-8");
        Json::sax_parse(body, &reader);
    } catch (const InvalidInput& error) {
        throw InvalidInput(reader.place() + error.what() + "; nothing was announced");
    }
    return std::move(reader.events);
}

std::string of_status(const Status& status, const detail::SettleTimes& times, const std::string& trouble) {
    const BrokerStatus& broker = status.broker;
    const Counters& counters = broker.counters;
    return dumped({{"broker",
                    {{"version", broker.version},
                     {"role", role_text(broker.role)},
                     {"term", broker.term},
                     {"leader", broker.leader},
                     {"reason", broker.reason},
                     {"history", id_text(broker.history)},
                     {"run", id_text(broker.run)},
                     {"uptime_ms", broker.uptime.count()},
                     {"lease_ms", broker.lease.count()},
                     {"entities", broker.entities},
                     {"log_bytes", broker.log_bytes},
                     {"store_bytes", broker.store_bytes},
                     {"trouble", trouble},
                     {"events", counters.events},
                     {"retransmissions", counters.retransmissions},
                     {"failures", counters.failures},
                     {"resets", counters.resets},
                     {"malformed", counters.malformed},
                     {"refused", counters.refused},
                     {"settled", std::accumulate(times.events.begin(), times.events.end(), std::uint64_t{0})},
                     {"settle_seconds", times.total_seconds}}},
                   {"nodes", array_of(status.nodes, json_of_node)},
                   {"lost", array_of(status.lost, json_of_lost)}});
}

std::string of_readiness(BrokerRole role, const std::string& trouble) {
    if (trouble.empty()) return dumped({{"status", "ready"}, {"role", role_text(role)}});
    return dumped({{"error", trouble}, {"role", role_text(role)}});
}

std::string of_failures(const std::vector<Failure>& failures) {
    const auto convert = [](const Failure& failure) -> Json {
        return {{"node", failure.node},
                {"entity", failure.entity},
                {"key", failure.key},
                {"attempts", failure.attempts},
                {"reason", failure.reason},
                {"sequence", failure.sequence},
                {"node_id", id_text(failure.node_id)},
                {"time", time_text(failure.time)}};
    };
    return dumped({{"failures", array_of(failures, convert)}});
}

std::string of_events(const std::vector<LoggedEvent>& events) {
    const auto convert = [](const LoggedEvent& event) -> Json {
        return {{"entity", event.entity},
                {"action", event.action},
                {"key", event.key},
                {"sequence", event.sequence},
                {"time", time_text(event.time)},
                {"origin", event.origin},
                {"behind", event.behind},
                {"behind_count", event.behind_count}};
    };
    return dumped({{"events", array_of(events, convert)}});
}

std::string of_receipt(std::size_t events, const HeldReceipt& held, const std::string& error) {
    const Receipt& receipt = *held.receipt;
    Json result{{"events", events}, {"state", to_string(receipt.state)}};
    if (!error.empty()) result["error"] = error;
    if (!receipt.settled()) return dumped(result);
    result["applied"] = receipt.applied;
    result["stragglers"] = array_of(receipt.stragglers, [](const Straggler& node) -> Json {
        return {{"node", node.node},
                {"outcome", to_string(node.outcome)},
                {"reason", node.reason},
                {"node_id", id_text(node.node_id)}};
    });
    if (held.stragglers_omitted > 0) result["stragglers_omitted"] = held.stragglers_omitted;
    return dumped(result);
}

}  // namespace json

}  // namespace wipecast::http
