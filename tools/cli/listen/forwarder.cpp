#include "tools/cli/listen/forwarder.hpp"

#include <chrono>

#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

void Forwarder::take(const Broadcaster& node, const Event& event) {
    const std::scoped_lock lock(mutex_);
    const std::optional<KylinRoute> route = route_for(event);
    if (!route && !event.key.empty() && unfit_entities_.insert(event.entity).second) {
        report_warning("the entity " + quote(event.entity) +
                       " cannot travel in a path, so its events clear all of the server's caches");
    }
    if (!route || never_cleared_) clear_server(node);
    if (route) put(*route);
}

void Forwarder::take(const Broadcaster& node, const Reset& /*reset*/) {
    const std::scoped_lock lock(mutex_);
    clear_server(node);
}

void Forwarder::catch_up(const Broadcaster& node) {
    const std::scoped_lock lock(mutex_);
    clear_server(node);
}

std::optional<Forwarder::LogEnd> Forwarder::ask_log_end(const Broadcaster& node) {
    constexpr std::chrono::milliseconds patience{500};
    try {
        const BrokerStatus broker = node.status(patience).broker;
        return LogEnd{.history = broker.history, .run = broker.run, .events = broker.counters.events};
    } catch (const Unavailable&) {
        return std::nullopt;  // The broker is silent, or our key may not ask. At worst the server is cleared twice.
    }
}

void Forwarder::clear_server(const Broadcaster& node) {
    // A reset does not say when it arose, and a clearing covers only what was announced before it began. So a
    // clearing is skipped only if the broker has accepted nothing since just before the last one.
    // A durable node skips none, since the last one may have come before the other nodes had applied this reset.
    const std::optional<LogEnd> end = durable_ ? std::nullopt : ask_log_end(node);
    if (!end || end != cleared_through_) {
        put(route_for_clearing_all());
        cleared_through_ = end;
    }
    never_cleared_ = false;
}

void Forwarder::put(const KylinRoute& route) {
    // Kylin's own client marks the raw key as JSON. Without a charset, a servlet reads it as Latin-1.
    server_.send({.method = "PUT",
                  .url = url_ + route.path,
                  .headers = {"Content-Type: application/json; charset=UTF-8", "Expect:"},
                  .body = route.body.value_or("")});
}

}  // namespace wipecast::cli
