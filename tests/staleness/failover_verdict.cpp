#include "tests/staleness/failover_verdict.hpp"

#include <algorithm>
#include <array>
#include <bitset>

namespace wipecast::staleness {
namespace {

struct Delivery {
    Clock::time_point announced{};
    Clock::time_point last_applied{};
    std::bitset<node_count> applied_by{};
};

/// A leader that was asked to stop may yet deliver the first events after the signal, so the first would flatter it.
std::optional<Clock::duration> outage_of(const Failover& failover, const std::vector<Delivery>& deliveries) {
    if (!failover.taken_over) return std::nullopt;
    const auto wait_of = [](const Delivery& delivery) { return delivery.last_applied - delivery.announced; };
    auto next = std::ranges::upper_bound(deliveries, failover.began, {}, &Delivery::announced);
    if (next == deliveries.end()) return std::nullopt;
    auto slowest = next;
    do {
        if (!next->applied_by.all()) return std::nullopt;
        if (wait_of(*next) > wait_of(*slowest)) slowest = next;
    } while (++next != deliveries.end() && next->announced <= *failover.taken_over);
    return slowest->last_applied - failover.began;
}

}  // namespace

bool FailoverVerdict::passed() const {
    return events > 0 && lost + applied_twice + out_of_order + resets + without_takeover == 0 &&
           caches.stale_after_settled.empty() && caches.stale_a_lease_after_accepted.empty();
}

FailoverVerdict judge(const std::vector<Entry>& journal, const std::vector<Failover>& failovers,
                      Clock::duration lease) {
    FailoverVerdict verdict{.caches = judge(journal, lease)};
    std::vector<Delivery> deliveries;
    std::array<Version, node_count> highest{};
    for (const Entry& entry : journal) {
        if (entry.kind == Entry::Kind::announced) deliveries.push_back({.announced = entry.at});
        if (entry.kind == Entry::Kind::reset) ++verdict.resets;
        if (entry.kind != Entry::Kind::applied) continue;

        Delivery& delivery = deliveries.at(entry.version);
        if (delivery.applied_by.test(entry.node)) {
            ++verdict.applied_twice;
            continue;
        }
        delivery.applied_by.set(entry.node);
        delivery.last_applied = std::max(delivery.last_applied, entry.at);
        if (entry.version < highest.at(entry.node)) ++verdict.out_of_order;
        highest.at(entry.node) = std::max(highest.at(entry.node), entry.version);
    }
    verdict.events = deliveries.size();
    for (const Delivery& delivery : deliveries) verdict.lost += node_count - delivery.applied_by.count();
    for (const Failover& failover : failovers) {
        if (!failover.taken_over) ++verdict.without_takeover;
        verdict.outages.push_back(outage_of(failover, deliveries));
    }
    return verdict;
}

}  // namespace wipecast::staleness
