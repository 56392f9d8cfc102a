#include "broker/core/reports.hpp"

#include <algorithm>

#include <wipecast/error.hpp>
#include <wipecast/event.hpp>
#include <wipecast/limits.hpp>
#include <wipecast/text.hpp>

#include "broker/core/absences.hpp"
#include "broker/core/grants.hpp"
#include "broker/core/guards.hpp"
#include "broker/core/laggards.hpp"
#include "broker/core/log_search.hpp"
#include "broker/core/sessions.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail::reports {
namespace {

constexpr std::size_t max_entities_listed = 1024;

NodeStatus status_of(const BrokerState& state, const Member& member) {
    NodeStatus node{.name = member.hello.name,
                    .id = member.hello.id,
                    .host = member.hello.host,
                    .every_entity = member.every_entity,
                    .observer = member.hello.observer,
                    .fresh = !member.hello.observer,
                    .reason = member.hello.observer ? "an observer holds no lease" : "",
                    .retransmissions = member.retransmissions,
                    .silent_for = std::chrono::floor<Millis>(state.now - member.last_heard),
                    .unheard_events = member.unheard,
                    .caches = member.caches,
                    .durable = member.hello.durable};
    if (!member.refused.empty()) {
        node.fresh = false;
        node.reason = "a subscription was refused: " + member.refusal;
    }
    for (const auto& [name, progress] : member.progress) {
        if (!member.every_entity && !is_built_in(name) && ++node.entity_count <= max_entities_listed) {
            node.entities.emplace_back(name);
        }
        node.lag_events += progress.entity->head - progress.applied;
        node.lag = std::max(node.lag, std::chrono::floor<Millis>(grants::lag(state, progress)));
        if (node.fresh && !grants::is_fresh(state, progress)) {
            node.fresh = false;
            node.reason = grants::why_behind(state, progress);
        }
    }
    return node;
}

std::size_t wire_size(const NodeStatus& node) {
    std::size_t bytes =
        sizeof node + node.name.size() + node.host.size() + node.reason.size() + node.unheard_events.size();
    for (const std::string& entity : node.entities) bytes += entity.size() + sizeof(std::string);
    for (const CacheStatus& cache : node.caches) bytes += cache.entity.size() + sizeof cache;
    return bytes;
}

std::size_t wire_size(const LostNode& node) { return sizeof node + node.name.size() + node.host.size(); }

std::size_t wire_size(const SourceStatus& source) {
    const std::size_t names = 1 + source.entities.size() + source.withheld.size() + source.processes.size();
    return sizeof source + source.reason.size() + names * limits::max_entity_bytes;
}

std::size_t wire_size(const Failure& failure) {
    return sizeof failure + failure.node.size() + failure.entity.size() + failure.key.size() + failure.reason.size();
}

void record_unannounced(BrokerState& state, const Member& member, const UnannouncedWrite& write) {
    try {
        check_entity(write.entity);
        check_key(write.key);
    } catch (const InvalidInput&) {
        ++state.counters.malformed;
        return;
    }
    const std::string reason = "unannounced write: the cached value differed from the database, and no event came";
    state.report(Diagnostic::Level::warning, Code::unannounced_write,
                 "node " + quote(member.hello.name) + ", key " + quote(write.key) + " of " + quote(write.entity) +
                     ": " + reason);
    state.record({.node = member.hello.name,
                  .entity = write.entity,
                  .key = write.key,
                  .reason = reason,
                  .node_id = member.hello.id,
                  .time = state.wall});
}

}  // namespace

void on_heartbeat(BrokerState& state, Member& member, const Heartbeat& heartbeat) {
    member.caches.clear();
    for (const CacheStatus& cache : heartbeat.caches) {
        // Each becomes a label of the metrics, so it must be an entity of the node's, and stand once.
        const bool is_next = member.caches.empty() || member.caches.back().entity < cache.entity;
        if (is_next && member.progress.contains(cache.entity)) member.caches.push_back(cache);
        if (member.caches.size() == max_caches_per_heartbeat) break;
    }
    for (std::size_t index = 0; index < std::min(heartbeat.unannounced.size(), max_unannounced_per_heartbeat);
         ++index) {
        const UnannouncedWrite& write = heartbeat.unannounced[index];
        if (write.number <= member.last_unannounced) continue;
        member.last_unannounced = write.number;
        record_unannounced(state, member, write);
    }
}

Status status(const BrokerState& state) {
    Status status{.broker = {.version = std::string(version()),
                             .history = state.history,
                             .run = state.settings.run,
                             .uptime = std::chrono::floor<Millis>(state.now - state.started),
                             .lease = state.settings.lease,
                             .entities = state.entities.size(),
                             .log_bytes = state.log.committed_bytes(),
                             .counters = state.counters,
                             .store_bytes = state.store_bytes,
                             .term = state.settings.term,
                             .leader = state.settings.leader,
                             .reason = state.store_trouble}};
    laggards::Successors successors(state);
    for (const auto& [secret, member] : state.members) {
        if (member.progress.empty() && member.refused.empty()) continue;
        NodeStatus& node = status.nodes.emplace_back(status_of(state, member));
        if (!node.fresh && successors.replaced_at(member) != never) node.reason += "; a later process has its name";
    }
    absences::add_to_status(state, status.nodes);
    std::ranges::sort(status.nodes, {}, [](const NodeStatus& node) { return std::tie(node.name, node.id); });
    for (const Loss& loss : state.losses) {
        if (state.now - loss.at >= state.settings.lost_shown_for) continue;
        status.lost.emplace_back(loss.node).replaced = successors.replaced_at(loss) != never;
    }
    status.sources = guards::status(state);
    return status;
}

void on_query(BrokerState& state, Member& member, const Query& query) {
    Report report{.id = query.id};
    std::size_t bytes = 0;
    const auto add_all = [&](const auto& items, auto list) {
        for (const auto& item : items) {
            // Larger parts than usual: they all go at once, and must fit the asker's queue.
            if (bytes >= 4 * page_bytes) {
                report.last = false;
                state.send(member, std::exchange(report, {.id = query.id, .part = report.part + 1}));
                bytes = 0;
            }
            (report.*list).push_back(item);
            bytes += wire_size(item);
        }
    };
    if (query.search.key.size() > limits::max_key_bytes || query.search.entity.size() > limits::max_entity_bytes) {
        report.refusal = "the entity or key is over its limit";
        report.code = Code::over_limit;
    } else if (const Rights& rights = member.peer.rights(); !rights.may_query) {
        report.refusal = "the key of " + quote(rights.name) + " lacks the admin role";
        report.code = Code::forbidden;
        ++state.counters.refused;
    } else if (query.subject == Subject::status) {
        const Status whole = status(state);
        report.broker = whole.broker;
        add_all(whole.nodes, &Report::nodes);
        add_all(whole.lost, &Report::lost);
        add_all(whole.sources, &Report::sources);
    } else if (query.subject == Subject::failures) {
        add_all(state.failures, &Report::failures);
    } else if (query.subject == Subject::log) {
        log_search::next_page(state, query.search, report);
    } else if (query.subject == Subject::forget) {
        sessions::on_forget(state, member, query);
        return;
    } else {
        report.refusal = "this broker, version " + std::string(version()) + ", does not know that query";
        report.code = Code::unsupported;
    }
    state.send(member, std::move(report));
}

}  // namespace wipecast::detail::reports
