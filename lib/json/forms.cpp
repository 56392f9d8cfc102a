#include "lib/json/forms.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <utility>

#include <nlohmann/json.hpp>

#include <wipecast/text.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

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

namespace {

Json json_of_cache(const CacheStatus& cache) {
    return {{"entity", cache.entity},     {"hits", cache.hits},           {"misses", cache.misses},
            {"bypasses", cache.bypasses}, {"evictions", cache.evictions}, {"entries", cache.entries},
            {"bytes", cache.bytes},       {"verified", cache.verified},   {"unannounced", cache.unannounced}};
}

Json json_of_source(const SourceStatus& source) {
    return {{"name", source.name},           {"entities", source.entities}, {"max_lag_ms", source.max_lag.count()},
            {"lag_ms", source.lag.count()},  {"withheld", source.withheld}, {"reason", source.reason},
            {"processes", source.processes}, {"backlog", source.backlog}};
}

Json json_of_node(const NodeStatus& node) {
    Json caches = Json::array();
    for (const CacheStatus& cache : node.caches) caches.push_back(json_of_cache(cache));
    return {{"name", node.name},
            {"id", id_text(node.id)},
            {"host", node.host},
            {"entities", node.entities},
            {"entity_count", node.entity_count},
            {"every_entity", node.every_entity},
            {"observer", node.observer},
            {"durable", node.durable},
            {"absent", node.absent},
            {"fresh", node.fresh},
            {"reason", node.reason},
            {"lag_events", node.lag_events},
            {"lag_ms", node.lag.count()},
            {"retransmissions", node.retransmissions},
            {"silent_ms", node.silent_for.count()},
            {"unheard_events", node.unheard_events},
            {"caches", std::move(caches)}};
}

Json json_of_lost(const LostNode& node) {
    return {{"name", node.name},
            {"id", id_text(node.id)},
            {"host", node.host},
            {"last_heard", time_text(node.last_heard)},
            {"replaced", node.replaced}};
}

Json json_of_broker(const BrokerStatus& broker) {
    return {{"version", broker.version},
            {"role", json_of(broker.role)},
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
            {"events", broker.counters.events},
            {"retransmissions", broker.counters.retransmissions},
            {"failures", broker.counters.failures},
            {"resets", broker.counters.resets},
            {"malformed", broker.counters.malformed},
            {"refused", broker.counters.refused}};
}

std::string safe_dump(const Json& value) {
    std::string text = value.dump(-1, ' ', false, Json::error_handler_t::replace);
    // JSON allows a raw DEL, C1 controls and direction marks, which a terminal would obey.
    if ((is_plain_ascii(text) && text.find('\x7f') == std::string::npos) || printable(text) == text) return text;
    return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void append_string(std::string& line, std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
        line.append(1, '"').append(text).append(1, '"');
    } else {
        line += safe_dump(text);
    }
}

/// Keeps the memory of a field that already holds text.
void set_text(Json& field, std::string_view text) {
    if (!field.is_string()) field = "";
    field.get_ref<std::string&>() = text;
}

void fill(Json& form, const LoggedEvent& event) {
    set_text(form["entity"], event.entity);
    set_text(form["action"], event.action);
    set_text(form["key"], event.key);
    form["sequence"] = event.sequence;
    set_text(form["time"], time_text(event.time));
    set_text(form["origin"], event.origin);
    form["behind"] = event.behind;
    form["behind_count"] = event.behind_count;
    form["behind_known"] = event.behind_known;
}

}  // namespace

Json json_of(BrokerRole role) { return role == BrokerRole::leader ? "leader" : "standby"; }

Json json_of(const Status& status) {
    Json form{{"broker", json_of_broker(status.broker)}, {"nodes", Json::array()}, {"lost", Json::array()}};
    for (const NodeStatus& node : status.nodes) form["nodes"].push_back(json_of_node(node));
    for (const LostNode& node : status.lost) form["lost"].push_back(json_of_lost(node));
    form["sources"] = Json::array();
    for (const SourceStatus& source : status.sources) form["sources"].push_back(json_of_source(source));
    return form;
}

Json json_of(const Failure& failure) {
    return {{"node", failure.node},
            {"entity", failure.entity},
            {"key", failure.key},
            {"attempts", failure.attempts},
            {"reason", failure.reason},
            {"sequence", failure.sequence},
            {"node_id", id_text(failure.node_id)},
            {"time", time_text(failure.time)}};
}

Json json_of(const LoggedEvent& event) {
    Json form;
    fill(form, event);
    return form;
}

Json json_of(const Straggler& straggler) {
    return {{"node", straggler.node},
            {"outcome", to_string(straggler.outcome)},
            {"reason", straggler.reason},
            {"node_id", id_text(straggler.node_id)},
            {"absent", straggler.absent}};
}

Json json_of_sync(const Receipt& receipt) {
    Json form{{"state", to_string(receipt.state)}, {"applied", receipt.applied}, {"stragglers", Json::array()}};
    for (const Straggler& straggler : receipt.stragglers) form["stragglers"].push_back(json_of(straggler));
    if (receipt.code != Code::none) form["code"] = to_string(receipt.code);
    if (!receipt.reason.empty()) form["reason"] = receipt.reason;
    return form;
}

std::string json_line(const Json& value) { return safe_dump(value) + '\n'; }

std::string json_line(const Status& status) { return json_line(json_of(status)); }

std::string json_line(const Failure& failure) { return json_line(json_of(failure)); }

std::string json_line(const LoggedEvent& event) {
    // A log holds millions of events, and making a tree costs more than printing it, so one tree is filled again.
    thread_local Json form;
    fill(form, event);
    return json_line(form);
}

std::string json_line_of_sync(const Receipt& receipt, std::chrono::milliseconds elapsed) {
    Json form = json_of_sync(receipt);
    form["elapsed_ms"] = elapsed.count();
    return json_line(form);
}

std::string json_line(const Event& event) {
    // This line has no tree, since printing even a reused one doubles the time that `listen` spends on an event.
    std::string line = R"({"type":"event","entity":)";
    append_string(line, event.entity);
    append_string(line.append(R"(,"action":)"), to_string(event.action));
    append_string(line.append(R"(,"key":)"), event.key);
    line.append(R"(,"sequence":)").append(std::to_string(event.sequence));
    append_string(line.append(R"(,"origin":)"), event.origin);
    line += "}\n";
    return line;
}

std::string json_line(const Reset& reset) {
    return json_line(Json{{"type", "reset"}, {"entity", reset.entity}, {"reason", reset.reason}});
}

std::string json_line_of_freshness(bool fresh, const std::string& reason) {
    Json form{{"type", "fresh"}, {"fresh", fresh}};
    if (!fresh) form["reason"] = reason;
    return json_line(form);
}

}  // namespace wipecast::detail
