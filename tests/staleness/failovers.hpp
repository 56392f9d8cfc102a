#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/staleness/journal.hpp"

namespace wipecast::staleness {

/// What was done to the leading broker, and what came of it.
struct Failover {
    /// `swallow` and `refuse` are those of test::Proxy, between the leader and the database.
    enum class Kind : std::uint8_t { kill, freeze, swallow, refuse, stop };
    static constexpr std::size_t kinds = 5;

    Kind kind = Kind::kill;
    Clock::time_point began{};
    /// When the other broker was seen to lead in a later term, with the fault still in force.
    std::optional<Clock::time_point> taken_over{};
    Clock::time_point ended{};
    std::uint64_t log_bytes = 0;  ///< The leader's, just before.
};

/// A kill, a freeze and a cut in turn, `unplanned` in all, and a planned stop after each round. The cuts alternate.
[[nodiscard]] std::vector<Failover::Kind> plan_failovers(std::size_t unplanned);

[[nodiscard]] std::string_view describe(Failover::Kind kind);

}  // namespace wipecast::staleness
