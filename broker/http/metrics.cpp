#include "broker/http/metrics.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <vector>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

namespace wipecast::http {

namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

MetricFamily metric(MetricType type, const char* name, const char* help, auto value) {
    prometheus::ClientMetric sample;
    sample.counter.value = sample.gauge.value = static_cast<double>(value);
    return {std::string("wipecast_") + name, help, type, {sample}};
}

MetricFamily counter(const char* name, const char* help, auto value) {
    return metric(MetricType::Counter, name, help, value);
}

MetricFamily gauge(const char* name, const char* help, auto value) {
    return metric(MetricType::Gauge, name, help, value);
}

MetricFamily histogram_of(const detail::SettleTimes& times) {
    MetricFamily family =
        metric(MetricType::Histogram, "settle_seconds", "Time from acceptance until settled, by event.", 0);
    auto& histogram = family.metric.front().histogram;
    histogram.sample_sum = times.total_seconds;
    for (std::size_t index = 0; index < times.events.size(); ++index) {
        histogram.sample_count += times.events.at(index);
        const bool is_last = index == detail::SettleTimes::upper_seconds.size();
        histogram.bucket.push_back({histogram.sample_count, is_last ? std::numeric_limits<double>::infinity()
                                                                    : detail::SettleTimes::upper_seconds.at(index)});
    }
    return family;
}

double seconds_in(std::chrono::milliseconds time) { return std::chrono::duration<double>(time).count(); }

/// Gives `family` a sample for each item, in place of its one.
template <typename Item>
MetricFamily labelled(MetricFamily family, const char* label, std::string Item::* name, const std::vector<Item>& items,
                      auto value) {
    family.metric.clear();
    for (const Item& item : items) {
        prometheus::ClientMetric& sample = family.metric.emplace_back();
        sample.label.push_back({label, item.*name});
        sample.counter.value = sample.gauge.value = static_cast<double>(std::invoke(value, item));
    }
    return family;
}

std::vector<MetricFamily> metrics_of_sources(const std::vector<SourceStatus>& sources) {
    const auto by_source = [&](const char* name, const char* help, auto value) {
        return labelled(gauge(name, help, 0), "source", &SourceStatus::name, sources, value);
    };
    return {
        by_source("source_lag_seconds", "The age of the source's oldest watermark.",
                  [](const SourceStatus& source) { return seconds_in(source.lag); }),
        by_source("source_max_lag_seconds", "The max-lag of the source's guard.",
                  [](const SourceStatus& source) { return seconds_in(source.max_lag); }),
        by_source("source_withheld_entities", "Guarded entities that the source has not vouched for within max-lag.",
                  [](const SourceStatus& source) { return source.withheld.size(); }),
        by_source("source_processes", "Processes that serve the source.",
                  [](const SourceStatus& source) { return source.processes.size(); }),
        by_source("source_backlog", "Changes that the source has still to announce.", &SourceStatus::backlog),
    };
}

std::vector<MetricFamily> metrics_of_caches(const std::vector<CacheStatus>& caches) {
    const auto by_entity = [&](MetricType type, const char* name, const char* help, auto value) {
        return labelled(metric(type, name, help, 0), "entity", &CacheStatus::entity, caches, value);
    };
    using enum MetricType;
    return {
        by_entity(Counter, "cache_hits_total", "Reads that a cache answered.", &CacheStatus::hits),
        by_entity(Counter, "cache_misses_total", "Reads that found no entry.", &CacheStatus::misses),
        by_entity(Counter, "cache_bypasses_total", "Reads that loaded because the node was not fresh.",
                  &CacheStatus::bypasses),
        by_entity(Counter, "cache_evictions_total", "Entries dropped by an event, a reset, a limit or age.",
                  &CacheStatus::evictions),
        by_entity(Counter, "cache_verified_total", "Hits that were compared with a load.", &CacheStatus::verified),
        by_entity(Counter, "cache_unannounced_writes_total", "Entries found stale with no event on its way.",
                  &CacheStatus::unannounced),
        by_entity(Gauge, "cache_entries", "Entries held.", &CacheStatus::entries),
        by_entity(Gauge, "cache_bytes", "The size of the entries held.", &CacheStatus::bytes),
    };
}

}  // namespace

std::string metrics_of(const Status& status, const std::vector<CacheStatus>& caches, const detail::SettleTimes& times,
                       bool ready) {
    std::size_t unfresh = 0;
    std::uint64_t lag_events = 0;
    std::chrono::milliseconds lag{};
    for (const NodeStatus& node : status.nodes) {
        if (node.observer) continue;
        unfresh += node.fresh ? 0 : 1;
        lag_events = std::max(lag_events, node.lag_events);
        lag = std::max(lag, node.lag);
    }
    const Counters& counters = status.broker.counters;
    const prometheus::TextSerializer text;
    const std::string of_broker = text.Serialize({
        counter("events_total", "Events accepted.", counters.events),
        counter("retransmissions_total", "Attempts after the first.", counters.retransmissions),
        counter("failures_total", "Times that a node used up its attempts.", counters.failures),
        counter("resets_total", "Resets that the broker ordered for one node.", counters.resets),
        counter("malformed_total", "Frames dropped because they could not be read.", counters.malformed),
        counter("refused_total", "Requests refused for a limit or a key's role.", counters.refused),
        gauge("ready", "1 if announcements are being accepted.", ready ? 1 : 0),
        gauge("leading", "1 on the leader, and 0 on a standby.", status.broker.role == BrokerRole::leader ? 1 : 0),
        gauge("term", "The latest term that the broker knows of. It grows with each takeover.", status.broker.term),
        gauge("nodes", "Subscribers, observers and absent nodes included.", status.nodes.size()),
        gauge("unfresh_nodes", "Subscribers that are not fresh, observers apart.", unfresh),
        gauge("absent_nodes", "Durable nodes that are away or not fresh, and whose caches may still be serving.",
              std::ranges::count_if(status.nodes, [](const NodeStatus& node) { return node.durable && !node.fresh; })),
        gauge("control_only_nodes", "Subscribers that cannot hear the events socket, and are served over control.",
              std::ranges::count_if(status.nodes, [](const NodeStatus& node) { return !node.unheard_events.empty(); })),
        gauge("lost_nodes", "Subscribers that went silent in the last five minutes, and are not back.",
              status.lost.size()),
        gauge("lag_events", "The most events that one node has still to apply.", lag_events),
        gauge("lag_seconds", "The age of the oldest event that a node has still to apply.", seconds_in(lag)),
        gauge("lease_seconds", "The lease.", seconds_in(status.broker.lease)),
        gauge("entities", "Entities that have events or subscribers.", status.broker.entities),
        gauge("log_bytes", "The size of the log in memory.", status.broker.log_bytes),
        gauge("store_bytes", "The size of the store on disk.", status.broker.store_bytes),
        histogram_of(times),
    });
    return of_broker + text.Serialize(metrics_of_sources(status.sources)) + text.Serialize(metrics_of_caches(caches));
}

}  // namespace wipecast::http
