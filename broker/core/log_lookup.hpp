#pragma once

// A look at the newest events of the log, for the broker's own process.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/status.hpp>

namespace wipecast::detail {

struct LogLookup {
    std::string entity{};              ///< Empty for any.
    std::optional<std::string> key{};  ///< A reset matches every key.
    std::uint64_t before = 0;          ///< Unless it is 0, only the batches before this position.
    std::size_t most = 50;
};

struct LogFindings {
    std::vector<LoggedEvent> events{};  ///< Newest first.
    std::uint64_t history = 0;
    /// Unless it is 0, a lookup has read its share of the log, and the next goes on with this as its `before`.
    std::uint64_t before = 0;
    std::optional<WallTime> back_to{};  ///< The time of the oldest batch that was looked at.
};

}  // namespace wipecast::detail
