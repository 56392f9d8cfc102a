#pragma once

// Needs no libpq, so that a build without it can still read the command's flags.

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::sources {

struct FollowedTable {
    std::string table{};  ///< As in SQL.
    std::string entity{};
    std::string column{};  ///< Its exact name, without quotes.

    bool operator==(const FollowedTable&) const = default;
};

struct FollowSettings {
    std::string url{};
    std::string source{};
    std::vector<FollowedTable> tables{};
    bool install = false;
    std::uint64_t reset_above = 100'000;
    std::chrono::milliseconds timeout = std::chrono::seconds(5);  ///< The longest that either side may be silent.
    std::chrono::milliseconds max_behind = std::chrono::seconds(30);
};

inline constexpr std::size_t max_followed_tables = 1024;

/// Reads TABLE:ENTITY:COLUMN. The entity may have colons, and so may the table inside double quotes.
/// Errors: InvalidInput.
[[nodiscard]] FollowedTable parse_followed_table(std::string_view text);

/// "wipecast_" and the source's name, in a form that needs no quotes and that PostgreSQL does not cut.
[[nodiscard]] std::string publication_name(std::string_view source);

/// Whether this value of synchronous_standby_names would make a standby of that name a synchronous one.
[[nodiscard]] bool names_standby(std::string_view setting, std::string_view application);

}  // namespace wipecast::sources
