#pragma once

#include "tools/cli/input/event_input.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace wipecast::cli {

/// The parts of an event, in the order of a table with no header.
inline constexpr std::array<std::string_view, 3> field_names{"entity", "action", "key"};
inline constexpr std::size_t entity_field = 0;
inline constexpr std::size_t action_field = 1;
inline constexpr std::size_t key_field = 2;

/// `text` without the spaces, tabs and line breaks around it.
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// Whether `text` is `lower_case_word`, in any letter case and with any spaces around it.
[[nodiscard]] bool spells(std::string_view text, std::string_view lower_case_word);

/// The index in `field_names` of a column or JSON member.
[[nodiscard]] std::optional<std::size_t> field_named(std::string_view name);

[[nodiscard]] bool is_action(std::string_view text);

/// Rejects `line` unless the three make an event.
[[nodiscard]] InputEvent checked_event(std::uint64_t line, std::string_view entity, std::string_view action,
                                       std::string_view key);

}  // namespace wipecast::cli
