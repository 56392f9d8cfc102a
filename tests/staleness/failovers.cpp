#include "tests/staleness/failovers.hpp"

#include <array>

namespace wipecast::staleness {

std::vector<Failover::Kind> plan_failovers(std::size_t unplanned) {
    using enum Failover::Kind;
    constexpr std::array two_rounds{kill, freeze, swallow, kill, freeze, refuse};
    std::vector<Failover::Kind> plan;
    for (std::size_t count = 1; count <= unplanned; ++count) {
        plan.push_back(two_rounds.at((count - 1) % two_rounds.size()));
        if (count % 3 == 0 || count == unplanned) plan.push_back(stop);
    }
    return plan;
}

std::string_view describe(Failover::Kind kind) {
    constexpr std::array<std::string_view, Failover::kinds> names{"SIGKILL", "SIGSTOP", "database swallowed",
                                                                  "database refused", "SIGTERM"};
    return names.at(static_cast<std::size_t>(kind));
}

}  // namespace wipecast::staleness
