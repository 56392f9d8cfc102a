#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/simulation/coverage.hpp"

namespace wipecast::sim {

struct Outcome {
    std::string violation{};    ///< The promise that was broken, and how; empty if none was.
    std::string two_leaders{};  ///< How two brokers first led at once, which need not break a promise.
    std::uint64_t steps = 0;
    Coverage coverage{};
    std::vector<std::string> trace{};
};

/// A storm, and then the recovery from it. Equal seeds give equal runs, traced or not.
[[nodiscard]] Outcome run_seed(std::uint64_t seed, bool tracing);

}  // namespace wipecast::sim
