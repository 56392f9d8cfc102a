#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast {

/// Reads a number and a unit (ms, s, m, h or d), such as "250ms" or "1.5s". Throws InvalidInput.
[[nodiscard]] std::chrono::milliseconds parse_duration(std::string_view text);

/// Reads a number and an optional unit (B, kB, MB, GB, KiB, MiB or GiB), such as "64MiB". Throws InvalidInput.
[[nodiscard]] std::uint64_t parse_size(std::string_view text);

/// Such as "0.4ms", "250ms", "2.4s" or "5m".
[[nodiscard]] std::string format_duration(std::chrono::nanoseconds duration);

/// Such as "512B" or "64MiB".
[[nodiscard]] std::string format_size(std::uint64_t bytes);

/// Makes any bytes safe for one line of a log or terminal: control characters, marks that change the direction of
/// text and invalid UTF-8 become escapes such as `\n` and `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

/// The one of `known` that `name` is most likely a slip for, if any is near enough.
[[nodiscard]] std::optional<std::string> nearest_name(std::string_view name, const std::vector<std::string>& known);

/// The version of this library, such as "0.1.0".
[[nodiscard]] std::string_view version();

}  // namespace wipecast
