#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "broker/program/settings.hpp"

// The broker's two TOML files, from their clean text. Errors: InvalidInput, with `path`, the line and the cause.
namespace wipecast::detail {

/// Paths in it are relative to its own folder.
void apply_config_file(std::string_view text, const std::string& path, Config& config);

[[nodiscard]] std::vector<AllowedKey> parse_allow_list(std::string_view text, const std::string& path);

}  // namespace wipecast::detail
