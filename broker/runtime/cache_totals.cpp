#include "broker/runtime/cache_totals.hpp"

#include <algorithm>
#include <limits>

namespace wipecast::detail {
namespace {

/// Long enough for a node to get from its hello to its first report, or over a short absence.
constexpr std::chrono::minutes absent_node_kept{1};

/// The figures are the nodes' own, so the sum must not wrap.
void add_capped(std::uint64_t& total, std::uint64_t more) {
    total += std::min(more, std::numeric_limits<std::uint64_t>::max() - total);
}

void add_gains(CacheStatus& total, const CacheStatus& before, const CacheStatus& after) {
    for (const auto counter : {&CacheStatus::hits, &CacheStatus::misses, &CacheStatus::bypasses,
                               &CacheStatus::evictions, &CacheStatus::verified, &CacheStatus::unannounced}) {
        // A node's counter falls when one of its caches is destroyed.
        if (after.*counter > before.*counter) add_capped(total.*counter, after.*counter - before.*counter);
    }
}

}  // namespace

void CacheTotals::note_return(std::uint64_t node, Time now) {
    // If nobody reads the metrics, nothing is ever forgotten, so there must be a bound.
    if (nodes_.size() >= 2 * max_nodes_ && !nodes_.contains(node)) return;
    nodes_.try_emplace(node, Known{.counted_elsewhere = true}).first->second.seen = now;
}

CacheStatus& CacheTotals::total_of(const std::string& entity) {
    const std::string name = totals_.size() < max_entities || totals_.contains(entity) ? entity : other_entities;
    return totals_.try_emplace(name, CacheStatus{.entity = name}).first->second;
}

std::vector<CacheStatus> CacheTotals::update(const std::vector<NodeStatus>& nodes, Time now) {
    for (auto& [entity, total] : totals_) total.entries = total.bytes = 0;
    for (const NodeStatus& node : nodes) {
        if (node.caches.empty() && !nodes_.contains(node.id)) continue;
        Known& known = nodes_[node.id];
        known.seen = now;
        if (node.caches.empty()) continue;  // As between a new session and its first report.
        // An entity may be missing from a report or two, so it is forgotten only to bound the memory.
        if (known.last.size() > 4 * max_entities) {
            std::erase_if(known.last, [&](const auto& entry) {
                return !std::ranges::binary_search(node.caches, entry.first, {}, &CacheStatus::entity);
            });
        }
        for (const CacheStatus& cache : node.caches) {
            CacheStatus& total = total_of(cache.entity);
            if (!known.counted_elsewhere) add_gains(total, known.last[cache.entity], cache);
            add_capped(total.entries, cache.entries);
            add_capped(total.bytes, cache.bytes);
            known.last[cache.entity] = cache;
        }
        known.counted_elsewhere = false;
    }
    std::erase_if(nodes_, [&](const auto& entry) { return now - entry.second.seen > absent_node_kept; });

    std::vector<CacheStatus> totals;
    totals.reserve(totals_.size());
    for (const auto& [entity, total] : totals_) totals.push_back(total);
    return totals;
}

}  // namespace wipecast::detail
