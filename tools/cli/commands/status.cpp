#include <algorithm>
#include <utility>

#include <wipecast/wipecast.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/table.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t names_in_a_list = 4;

std::string describe_process(const BrokerStatus& broker) {
    return "broker " + printable(broker.version) + ", up " + format_duration(broker.uptime) + ", lease " +
           format_duration(broker.lease);
}

std::string describe_standby(const BrokerStatus& broker) {
    const std::string term = broker.term == 0 ? "" : " in term " + std::to_string(broker.term);
    return describe_process(broker) + "\nstandby" + term + ": " + printable(broker.reason) +
           "\n\nonly the leader knows the nodes; to ask it, list all the brokers in --broker\n";
}

std::string describe_leader(const BrokerStatus& broker) {
    const Counters& totals = broker.counters;
    std::string text = describe_process(broker) + ", log " + format_size(broker.log_bytes) + "\n";
    if (broker.term != 0) {
        const std::string place = broker.leader.empty() ? "" : ": " + printable(broker.leader);
        text += "leader in term " + std::to_string(broker.term) + place + "\n";
    }
    if (!broker.reason.empty()) text += "accepting nothing: " + printable(broker.reason) + "\n";
    text += counted(totals.events, "event") + ", " + counted(totals.retransmissions, "retransmission") + ", " +
            counted(totals.failures, "failure") + ", " + counted(totals.resets, "reset");
    if (totals.refused != 0) text += ", " + grouped(totals.refused) + " refused";
    if (totals.malformed != 0) text += ", " + counted(totals.malformed, "malformed frame");
    return text + "\n";
}

Cell state_of(const NodeStatus& node) {
    if (node.observer) return {"observer", Colour::dim};
    if (node.absent) return {"absent", Colour::red};
    return node.fresh ? Cell{"fresh", Colour::green} : Cell{"not fresh", Colour::red};
}

std::string name_of(const NodeStatus& node) { return node.name + (node.durable ? " (durable)" : ""); }

std::string name_of(const LostNode& node) { return node.name + (node.replaced ? " (earlier process)" : ""); }

std::string entities_of(const NodeStatus& node) {
    if (node.every_entity) return "(every)";
    return node.entities.empty() ? "(built-in)" : joined(node.entities, names_in_a_list, node.entity_count);
}

std::string reason_of(const NodeStatus& node) {
    std::string reason = node.observer ? "" : node.reason;
    if (node.unheard_events.empty()) return reason;
    return (reason.empty() ? "" : reason + "; ") + "cannot hear events at " + node.unheard_events;
}

std::string advice_on(const Status& status) {
    std::string advice;
    if (std::ranges::any_of(status.nodes, &NodeStatus::absent)) {
        advice += "\nstart an absent node again; or, if its cache is gone for good, run: wipecast forget NAME\n";
    }
    const bool stores_nothing = status.broker.term == 0 && status.broker.store_bytes == 0;
    if (stores_nothing && std::ranges::any_of(status.nodes, &NodeStatus::durable)) {
        advice += "\nwith --store memory, a restart forgets each durable node that is away; use a file or PostgreSQL\n";
    }
    if (!std::ranges::all_of(status.nodes, &std::string::empty, &NodeStatus::unheard_events)) {
        advice +=
            "\na node that cannot hear events is served over control; open that port, or give the broker "
            "--advertise-events\n";
    }
    return advice;
}

std::string format_sources(const std::vector<SourceStatus>& sources) {
    if (sources.empty()) return {};
    std::vector<Row> rows;
    rows.reserve(sources.size());
    for (const SourceStatus& source : sources) {
        rows.push_back({{source.name},
                        source.withheld.empty() ? Cell{"current", Colour::green} : Cell{"lagging", Colour::red},
                        {format_duration(source.lag)},
                        {format_duration(source.max_lag)},
                        {grouped(source.backlog)},
                        {source.processes.empty() ? "(none)" : joined(source.processes, names_in_a_list)},
                        {joined(source.entities, names_in_a_list)},
                        {joined(source.withheld, names_in_a_list)},
                        {source.reason}});
    }
    const std::vector<Column> columns{{"SOURCE"},    {"STATE"},    {"LAG", true}, {"MAX-LAG", true}, {"BACKLOG", true},
                                      {"PROCESSES"}, {"ENTITIES"}, {"WITHHELD"},  {"REASON"}};
    return format_table(columns, std::move(rows)) + "\n";
}

/// Rounded down, so that 100% means every read.
std::string hit_rate_of(const CacheStatus& cache) {
    const auto hits = static_cast<double>(cache.hits);
    const double reads = hits + static_cast<double>(cache.misses) + static_cast<double>(cache.bypasses);
    if (reads == 0) return "-";
    const auto tenths = static_cast<unsigned>(1000 * hits / reads);
    return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + "%";
}

std::string format_caches(const std::vector<NodeStatus>& nodes) {
    std::vector<Row> rows;
    for (const NodeStatus& node : nodes) {
        for (const CacheStatus& cache : node.caches) {
            // Empty cells leave the two columns out, unless some cache verifies.
            const bool verifies = cache.verified != 0 || cache.unannounced != 0;
            rows.push_back(
                {{cache.entity},
                 {node.name},
                 {hit_rate_of(cache)},
                 {grouped(cache.hits)},
                 {grouped(cache.misses)},
                 {grouped(cache.bypasses)},
                 {grouped(cache.evictions)},
                 {grouped(cache.entries)},
                 {format_size(cache.bytes)},
                 {verifies ? grouped(cache.verified) : ""},
                 {verifies ? grouped(cache.unannounced) : "", cache.unannounced == 0 ? Colour::none : Colour::red}});
        }
    }
    if (rows.empty()) return {};
    std::ranges::stable_sort(rows, {}, [](const Row& row) -> const std::string& { return row.front().text; });
    const std::vector<Column> columns{{"CACHE"},        {"NODE"},           {"HIT RATE", true},   {"HITS", true},
                                      {"MISSES", true}, {"BYPASSES", true}, {"EVICTIONS", true},  {"ENTRIES", true},
                                      {"SIZE", true},   {"VERIFIED", true}, {"UNANNOUNCED", true}};
    return "\n" + format_table(columns, std::move(rows));
}

std::string format_status(const Status& status) {
    if (status.broker.role == BrokerRole::standby) return describe_standby(status.broker);
    std::vector<Row> rows;
    for (const NodeStatus& node : status.nodes) {
        const std::string age = node.lag_events == 0 ? "" : " (" + format_duration(node.lag) + ")";
        rows.push_back({{name_of(node)},
                        {node.host},
                        state_of(node),
                        {grouped(node.lag_events) + age},
                        {grouped(node.retransmissions)},
                        {entities_of(node)},
                        {reason_of(node)}});
    }
    for (const LostNode& node : status.lost) {
        rows.push_back({{name_of(node)},
                        {node.host},
                        {"lost", Colour::red},
                        {},
                        {},
                        {},
                        {"last heard " + local_time(node.last_heard)}});
    }
    const std::vector<Column> columns{{"NODE"},         {"HOST"},     {"STATE"}, {"BEHIND", true},
                                      {"RESENT", true}, {"ENTITIES"}, {"REASON"}};
    return describe_leader(status.broker) + "\n" + format_sources(status.sources) +
           (rows.empty() ? "no node listens\n" : format_table(columns, rows)) + format_caches(status.nodes) +
           advice_on(status);
}

/// Why `--check` fails; empty if it passes.
std::string why_check_fails(const Status& status) {
    if (status.broker.role == BrokerRole::standby) return "this broker stands by, so it cannot vouch for any node";
    if (!status.broker.reason.empty()) return "the broker accepts nothing: " + printable(status.broker.reason);
    std::vector<std::string> ailing;
    for (const SourceStatus& source : status.sources) {
        if (!source.withheld.empty()) ailing.push_back(source.reason);
    }
    for (const NodeStatus& node : status.nodes) {
        if (!node.fresh && !node.observer) ailing.push_back(node.name + " is " + state_of(node).text);
    }
    for (const LostNode& node : status.lost) ailing.push_back(name_of(node) + " is lost");
    return joined(ailing, names_in_a_list);
}

class StatusCommand : public Command {
public:
    Usage usage() override {
        return {.name = "status",
                .summary = "Show who listens, and who is behind",
                .flags = {switch_flag("--check",
                                      "Exit 3 on a standby or a failing store, or if a source lags, or a node is lost, "
                                      "absent or not fresh",
                                      check_),
                          timeout_flag(timeout_), json_flag(json_)},
                .examples = R"(  wipecast status
  wipecast status --check --timeout 2s >/dev/null
  wipecast status --json | jq '.nodes[] | select(.lag_events > 0)')"};
    }

    ExitCode run(const std::vector<std::string>& /*operands*/, Options options) override {
        const Status status = Broadcaster(options).status(timeout_);
        print(json_ ? detail::json_line(status) : format_status(status));
        const std::string cause = check_ ? why_check_fails(status) : "";
        if (cause.empty()) return ExitCode::done;
        report_error("--check: " + cause);
        return ExitCode::check_failed;
    }

private:
    std::chrono::milliseconds timeout_ = default_timeout;
    bool check_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_status_command() { return std::make_unique<StatusCommand>(); }

}  // namespace wipecast::cli
