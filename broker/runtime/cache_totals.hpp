#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include <wipecast/status.hpp>

namespace wipecast::detail {

/// Sums the nodes' cache counters by entity. It adds up what each has gained since the last look, so that no total
/// falls when a node leaves or restarts.
class CacheTotals {
public:
    using Time = std::chrono::steady_clock::time_point;

    /// Entities beyond the first of these share one total, which bounds the series in Prometheus.
    static constexpr std::size_t max_entities = 256;
    static constexpr const char* other_entities = "(other)";

    explicit CacheTotals(std::size_t max_nodes) : max_nodes_(max_nodes) {}

    /// The node has had a session before. Unless we remember it, its next counters are only a starting point, since
    /// an earlier broker may have shown them already.
    void note_return(std::uint64_t node, Time now);
    /// Sorted by entity, as each node's caches must be. `entries` and `bytes` are those of `nodes` now.
    [[nodiscard]] std::vector<CacheStatus> update(const std::vector<NodeStatus>& nodes, Time now);

private:
    struct Known {
        std::map<std::string, CacheStatus> last{};
        bool counted_elsewhere = false;
        Time seen{};
    };
    CacheStatus& total_of(const std::string& entity);

    std::size_t max_nodes_;
    std::unordered_map<std::uint64_t, Known> nodes_;
    std::map<std::string, CacheStatus> totals_;
};

}  // namespace wipecast::detail
