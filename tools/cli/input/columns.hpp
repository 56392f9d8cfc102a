#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "tools/cli/input/record.hpp"
#include "tools/cli/input/table_row.hpp"

namespace wipecast::cli {

/// Where a table keeps the entity, the action and the key. Until a header says otherwise, they are all that it has.
class Columns {
public:
    /// How many of the three fields `row` names.
    [[nodiscard]] static std::size_t names_in(const TableRow& row);

    /// Rejects `line` unless `header` names each field exactly once.
    [[nodiscard]] static Columns from_header(const TableRow& header, std::uint64_t line);

    [[nodiscard]] bool has_action(const TableRow& row) const { return is_action(row[of_field_[action_field]]); }

    /// Rejects `line` unless `row` is an event.
    [[nodiscard]] InputEvent event_in(const TableRow& row, std::uint64_t line) const;

private:
    std::array<std::size_t, field_names.size()> of_field_{entity_field, action_field, key_field};
    std::size_t width_ = field_names.size();
    std::size_t named_width_ = field_names.size();  ///< The width without the unnamed columns at the right.
    bool from_header_ = false;
};

}  // namespace wipecast::cli
