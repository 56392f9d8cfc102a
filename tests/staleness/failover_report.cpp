#include "tests/staleness/failover_report.hpp"

#include <algorithm>
#include <iomanip>
#include <map>
#include <string>

namespace wipecast::staleness {
namespace {

using Outage = std::optional<Clock::duration>;

std::string in_millis(Outage time) {
    return time ? std::to_string(std::chrono::ceil<std::chrono::milliseconds>(*time).count()) + " ms" : "never";
}

Clock::duration target_for(Failover::Kind kind) { return std::chrono::seconds(kind == Failover::Kind::stop ? 1 : 5); }

void print_outages(std::ostream& out, const std::vector<Failover>& failovers, const FailoverVerdict& verdict) {
    const auto row = [&](std::string_view label, const auto&... cells) {
        out << std::left << std::setw(24) << label << std::right;
        ((out << std::setw(10) << cells), ...) << '\n';
    };
    std::map<Failover::Kind, std::vector<Outage>> by_kind;
    for (std::size_t i = 0; i < failovers.size(); ++i) by_kind[failovers[i].kind].push_back(verdict.outages.at(i));

    row("delivery resumed after", "faults", "median", "worst", "target", "over it");
    const auto length = [](Outage outage) { return outage.value_or(Clock::duration::max()); };
    for (auto& [kind, outages] : by_kind) {
        std::ranges::sort(outages, {}, length);
        const Clock::duration target = target_for(kind);
        row(describe(kind), outages.size(), in_millis(outages[outages.size() / 2]), in_millis(outages.back()),
            in_millis(target), std::ranges::count_if(outages, [&](Outage each) { return length(each) > target; }));
    }
}

}  // namespace

void print_report(std::ostream& out, const std::vector<Failover>& failovers, const FailoverVerdict& verdict) {
    const auto row = [&](std::string_view label, std::size_t count) {
        out << std::left << std::setw(44) << label << std::right << std::setw(10) << count << '\n';
    };
    row("faults", failovers.size());
    row("smallest log at a fault, in KiB", std::ranges::min(failovers, {}, &Failover::log_bytes).log_bytes >> 10);
    row("numbered events", verdict.events);
    row("reads", verdict.caches.reads);
    for (std::size_t way = 0; way < way_names.size(); ++way) {
        row(std::string("  through ") + way_names.at(way), verdict.caches.reads_by_way.at(way));
    }
    row("hits", verdict.caches.hits);
    row("writes", verdict.caches.writes);
    row("faults without a change of leader", verdict.without_takeover);
    row("events lost", verdict.lost);
    row("events applied twice", verdict.applied_twice);
    row("events out of order", verdict.out_of_order);
    row("resets", verdict.resets);
    row("stale after the write was confirmed", verdict.caches.stale_after_settled.size());
    row("stale over a lease after it was accepted", verdict.caches.stale_a_lease_after_accepted.size());
    out << '\n';
    print_outages(out, failovers, verdict);
}

void print_trace(std::ostream& out, const std::vector<Failover>& failovers, const FailoverVerdict& verdict) {
    for (std::size_t i = 0; i < failovers.size(); ++i) {
        const Failover& failover = failovers[i];
        out << in_millis(failover.began - failovers.front().began) << ": " << describe(failover.kind) << " for "
            << in_millis(failover.ended - failover.began) << "; takeover "
            << in_millis(failover.taken_over ? Outage(*failover.taken_over - failover.began) : std::nullopt)
            << ", delivery " << in_millis(verdict.outages.at(i)) << '\n';
    }
}

}  // namespace wipecast::staleness
