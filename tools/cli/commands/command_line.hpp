#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/cli/commands/command.hpp"

namespace wipecast::cli {

struct Invocation {
    Command* command = nullptr;
    std::vector<std::string> operands{};
};

/// Hands each flag its value and finds the command; `global_flags` may stand before or after it.
/// Returns nothing if it has answered `--help` or `--version`. Errors: InvalidInput.
[[nodiscard]] std::optional<Invocation> parse_command_line(std::vector<std::string> arguments,
                                                           const std::vector<Flag>& global_flags,
                                                           const std::vector<std::unique_ptr<Command>>& commands);

}  // namespace wipecast::cli
