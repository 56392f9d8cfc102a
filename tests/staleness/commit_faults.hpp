#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace wipecast::staleness {

/// A fault of the trial in which writers only commit.
struct CommitFault {
    enum class Target : std::uint8_t { node, source, server, database };
    /// A node or a source is cut off from the server, the server from everyone, and the database from the source.
    enum class Harm : std::uint8_t { kill, freeze, cut_off };
    /// The faults of test::Proxy.
    enum class Cut : std::uint8_t { cut, refuse, swallow_open, swallow_all };
    /// Each harm to each target.
    static constexpr std::size_t kinds = 12;

    Target target = Target::source;
    Harm harm = Harm::kill;
    Cut cut = Cut::refuse;
    std::size_t node = 0;
    /// Counted from the start of the run.
    std::chrono::milliseconds begins{};
    std::chrono::milliseconds ends{};
};

/// How many bounds each round of faults is followed by, with none in force.
inline constexpr int bounds_of_rest = 4;

/// Rounds that have one fault of every kind, in the order of their beginnings. Faults may overlap, but not on the same
/// target. Times are in proportion to `bound`, which is the lease plus max-lag. Equal arguments give an equal plan.
[[nodiscard]] std::vector<CommitFault> plan_commit_faults(std::uint64_t seed, std::size_t count,
                                                          std::chrono::milliseconds bound);

/// Such as "1200-2900 ms: cut off the source (refuse)".
[[nodiscard]] std::string describe(const CommitFault& fault);

}  // namespace wipecast::staleness
