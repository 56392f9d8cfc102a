#include "broker/http/views.hpp"

#include <charconv>
#include <functional>
#include <set>

#include <wipecast/limits.hpp>

#include "broker/http/json.hpp"
#include "broker/http/metrics.hpp"
#include "broker/http/query.hpp"
#include "embedded_files.hpp"
#include "lib/text/unheard.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

using detail::AdminApi;
using View = std::function<Response(const Request&, AdminApi&)>;

View file(std::string_view text, const std::string& type) {
    return [=](const Request&, AdminApi&) {
        return Response{.body = std::string(text), .type = type + "; charset=utf-8"};
    };
}

Response readiness(const Request& /*request*/, AdminApi& admin) {
    const std::optional<Error> trouble = trouble_of(admin);
    if (!trouble) return {.body = json::of_readiness(BrokerRole::leader)};
    const BrokerRole role = trouble->code() == Code::no_leader ? BrokerRole::standby : BrokerRole::leader;
    return {.status = 503, .body = json::of_readiness(role, trouble)};
}

Response status(const Request& /*request*/, AdminApi& admin) {
    return {.body = json::of_status(admin.status(), admin.settle_times(), admin.trouble())};
}

Response metrics(const Request& /*request*/, AdminApi& admin) {
    const Status now = admin.status();
    return {.body = metrics_of(now, admin.cache_totals(now), admin.settle_times(), admin.trouble().empty()),
            .type = "text/plain; version=0.0.4; charset=utf-8"};
}

detail::LogLookup lookup_of(const Request& request) {
    detail::LogLookup lookup;
    std::set<std::string> given;
    // Browsers and most libraries write a key's spaces as in a form.
    for (const auto& [name, value] : parameters_of(request, Plus::space)) {
        if (!given.insert(name).second) throw InvalidInput(detail::quote(name) + " is given twice");
        if (name == "entity") {
            check_entity(lookup.entity = value);
        } else if (name == "key") {
            check_key(lookup.key.emplace(value));
        } else if (name == "before") {
            const char* const end = value.data() + value.size();
            if (std::from_chars(value.data(), end, lookup.before).ptr != end || lookup.before == 0) {
                throw InvalidInput("before must be as an earlier answer gave it");
            }
        } else {
            throw InvalidInput("unknown parameter " + detail::quote(name) + "; use entity, key or before");
        }
    }
    return lookup;
}

Response search(const Request& request, AdminApi& admin) {
    const detail::LogLookup lookup = lookup_of(request);
    const detail::LogFindings found = admin.latest_events(lookup);
    // An empty list would read as "no such event".
    if (found.history == 0) throw Unavailable("only the leader has the log: " + admin.trouble(), Code::no_leader);
    const bool begins = !lookup.entity.empty() && lookup.before == 0;
    return {.body = json::of_findings(found, begins ? detail::unheard_warning(lookup.entity, admin.status()) : "")};
}

}  // namespace

std::optional<Error> trouble_of(AdminApi& admin) {
    const std::string trouble = admin.trouble();
    // Only a leader is ever ready, so the usual probe is spared a status, which lists every node.
    if (trouble.empty()) return std::nullopt;
    const BrokerStatus broker = admin.status().broker;
    if (broker.role == BrokerRole::standby) return Error(trouble, Code::no_leader);
    return Error(trouble, broker.reason.empty() ? Code::unavailable : Code::store_failed);
}

Response view(const Request& request, AdminApi& admin) {
    static const std::map<std::string, View> views{
        {"/", file(embedded::index_html, "text/html")},
        {"/page.css", file(embedded::page_css, "text/css")},
        {"/page.js", file(embedded::page_js, "text/javascript")},
        {"/openapi.json", file(embedded::openapi_json, "application/json")},
        {"/healthz", file("{\"status\":\"ok\"}\n", "application/json")},
        {"/readyz", readiness},
        {"/metrics", metrics},
        {"/v1/status", status},
        {"/v1/failures",
         [](const Request&, AdminApi& broker) { return Response{.body = json::of_failures(broker.failures())}; }},
        {"/v1/recent",
         [](const Request&, AdminApi& broker) {
             return Response{.body = json::of_events(broker.latest_events({}).events)};
         }},
        {"/v1/log", search},
    };
    const auto found = views.find(request.path());
    if (found == views.end()) {
        throw Refusal(404, Code::not_found, "no route " + detail::quote(request.path()) + "; see /openapi.json");
    }
    const Headers allowed{{"Allow", "GET, HEAD, OPTIONS"}};
    if (request.method != "GET" && request.method != "HEAD" && request.method != "OPTIONS") {
        throw Refusal(405, Code::usage, "this route takes GET", allowed);
    }
    // HAProxy checks with OPTIONS unless it is told otherwise, so a probe gives its usual answer.
    if (request.method == "OPTIONS" && !request.is_probe()) return {.type = "text/plain", .headers = allowed};
    return found->second(request, admin);
}

}  // namespace wipecast::http
