#pragma once

// The SQL that makes the schema `wipecast`.

#include <cstdint>
#include <span>

namespace wipecast::sources {

/// The version of the table. A relay drains only the format that it knows.
inline constexpr std::int64_t schema_format = 1;
/// The version of the functions and the view. A relay drains every revision of its format.
inline constexpr std::int64_t schema_revision = 2;

enum class PartKind : std::uint8_t { table, view, public_function, restricted_function };

struct SchemaPart {
    const char* name{};
    PartKind kind{};
    const char* definition{};  ///< Except for a table, it also replaces an older one, and keeps its grants.
    std::int64_t first_revision = 1;
};

/// The parts, in the order in which they can be made.
[[nodiscard]] std::span<const SchemaPart> schema_parts();

}  // namespace wipecast::sources
