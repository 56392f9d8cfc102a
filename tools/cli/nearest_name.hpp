#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// The known name that `name` is most likely a slip for, if any is near enough.
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known);

}  // namespace wipecast::cli
