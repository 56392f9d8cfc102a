#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace wipecast::staleness {

struct Fault {
    /// The last four are those of test::Proxy, on the ports of one node.
    enum class Kind : std::uint8_t {
        kill_server,
        freeze_server,
        kill_node,
        freeze_node,
        cut,
        refuse,
        swallow_open,
        swallow_all,
    };
    static constexpr std::size_t kinds = 8;
    enum class Ports : std::uint8_t { requests, events, both };

    Kind kind = Kind::cut;
    std::size_t node = 0;
    Ports ports = Ports::both;
    /// Counted from the start of the run.
    std::chrono::milliseconds begins{};
    std::chrono::milliseconds ends{};
};

/// Faults in the order of their beginnings; each `Fault::kinds` of them have one of every kind. They may overlap, but
/// not on the same process or the same node's ports. Equal arguments give an equal plan.
[[nodiscard]] std::vector<Fault> plan_faults(std::uint64_t seed, std::size_t count, std::chrono::milliseconds lease);

/// Such as "1200-2900 ms: refuse the link of node-3 (events)".
[[nodiscard]] std::string describe(const Fault& fault);

}  // namespace wipecast::staleness
