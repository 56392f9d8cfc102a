#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <wipecast/code.hpp>

#include "tools/cli/input/event_input.hpp"

namespace wipecast::cli {

/// The most that one record (a row or a JSON object) may take, and so the bound on what a parser holds.
inline constexpr std::size_t max_record_bytes = std::size_t{1} << 20;

/// The parts of an event, in the order of a table with no header.
inline constexpr std::array<std::string_view, 3> field_names{"entity", "action", "key"};
inline constexpr std::size_t entity_field = 0;
inline constexpr std::size_t action_field = 1;
inline constexpr std::size_t key_field = 2;

/// Throws InvalidInput as `line N: cause`.
[[noreturn]] void reject_line(std::uint64_t line, const std::string& cause, Code code = Code::invalid_input);

/// The start of `value` in quotes, for an error message.
[[nodiscard]] std::string excerpt(std::string_view value);

/// `text` without the spaces, tabs and line breaks around it.
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Whether `text` is `word`, in any letter case and with any spaces around it.
[[nodiscard]] bool spells(std::string_view text, std::string_view word);

/// The index in `field_names` of a column or JSON member.
[[nodiscard]] std::optional<std::size_t> field_named(std::string_view name);

[[nodiscard]] bool is_action(std::string_view text);

/// Rejects `line` unless the three values make an event.
[[nodiscard]] InputEvent checked_event(std::uint64_t line, std::string_view entity, std::string_view action,
                                       std::string_view key);

}  // namespace wipecast::cli
