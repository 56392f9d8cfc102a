#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace wipecast::cli {

/// The most that one row or JSON object may take, and so the bound on what a parser holds.
inline constexpr std::size_t max_record_bytes = std::size_t{1} << 20;

/// The most of a value that an error message repeats.
inline constexpr std::size_t max_excerpt_bytes = 60;

/// Throws InvalidInput as `line N: cause`.
[[noreturn]] void reject_line(std::uint64_t line, const std::string& cause);

/// The start of `value` in quotes, safe for a terminal.
[[nodiscard]] std::string excerpt(std::string_view value);

}  // namespace wipecast::cli
