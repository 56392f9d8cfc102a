#include "tools/cli/listen/forwarder.hpp"

#include <chrono>

#include "tools/cli/listen/kylin_route.hpp"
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
    if (route) server_.put(route->path, route->body);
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
    const std::optional<LogEnd> end = ask_log_end(node);
    if (!end || end != cleared_through_) {
        server_.put(route_for_clearing_all().path, std::nullopt);
        cleared_through_ = end;
    }
    never_cleared_ = false;
}

}  // namespace wipecast::cli
