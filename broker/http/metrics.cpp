#include "broker/http/metrics.hpp"

#include <algorithm>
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

}  // namespace

std::string metrics_of(const Status& status, const detail::SettleTimes& times, bool ready) {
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
    return prometheus::TextSerializer().Serialize({
        counter("events_total", "Events accepted.", counters.events),
        counter("retransmissions_total", "Attempts after the first.", counters.retransmissions),
        counter("failures_total", "Times that a node used up its attempts.", counters.failures),
        counter("resets_total", "Resets that the broker ordered for one node.", counters.resets),
        counter("malformed_total", "Frames dropped because they could not be read.", counters.malformed),
        counter("refused_total", "Requests refused for a limit or a key's role.", counters.refused),
        gauge("ready", "1 if announcements are being accepted.", ready ? 1 : 0),
        gauge("leading", "1 on the leader, and 0 on a standby.", status.broker.role == BrokerRole::leader ? 1 : 0),
        gauge("term", "The latest term that the broker knows of. It grows with each takeover.", status.broker.term),
        gauge("nodes", "Subscribers, observers included.", status.nodes.size()),
        gauge("unfresh_nodes", "Subscribers that are not fresh, observers apart.", unfresh),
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
}

}  // namespace wipecast::http
