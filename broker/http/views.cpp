#include "broker/http/views.hpp"

#include <functional>

#include "broker/http/json.hpp"
#include "broker/http/metrics.hpp"
#include "embedded_files.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

using detail::AdminApi;
using View = std::function<Response(AdminApi&)>;

constexpr std::size_t recent_events = 50;

View file(std::string_view text, const std::string& type) {
    return [=](AdminApi&) { return Response{.body = std::string(text), .type = type + "; charset=utf-8"}; };
}

Response readiness(AdminApi& admin) {
    const std::optional<Error> trouble = trouble_of(admin);
    if (!trouble) return {.body = json::of_readiness(BrokerRole::leader)};
    const BrokerRole role = trouble->code() == Code::no_leader ? BrokerRole::standby : BrokerRole::leader;
    return {.status = 503, .body = json::of_readiness(role, trouble)};
}

Response status(AdminApi& admin) {
    return {.body = json::of_status(admin.status(), admin.settle_times(), admin.trouble())};
}

Response metrics(AdminApi& admin) {
    const Status now = admin.status();
    return {.body = metrics_of(now, admin.cache_totals(now), admin.settle_times(), admin.trouble().empty()),
            .type = "text/plain; version=0.0.4; charset=utf-8"};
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
        {"/v1/failures", [](AdminApi& broker) { return Response{.body = json::of_failures(broker.failures())}; }},
        {"/v1/recent",
         [](AdminApi& broker) { return Response{.body = json::of_events(broker.latest_events(recent_events))}; }},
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
    return found->second(admin);
}

}  // namespace wipecast::http
