#pragma once

#include <optional>
#include <string>
#include <vector>

#include "broker/program/settings.hpp"

namespace wipecast::detail {

/// What the configuration file, then the environment, then the flags say. Empty if --help or --version was all that was
/// asked, and has been printed. Throws InvalidInput.
[[nodiscard]] std::optional<Config> read_config(const std::vector<std::string>& arguments);

}  // namespace wipecast::detail
