#pragma once

#include "tools/cli/input/event_input.hpp"
#include "tools/cli/input/fields.hpp"
#include "tools/cli/input/row_splitter.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace wipecast::cli {

/// Where a table keeps the entity, the action and the key. Until a header says otherwise, they are all that it has.
class Columns {
public:
    /// How many of the three fields `row` names.
    [[nodiscard]] static std::size_t names_in(const Row& row);

    /// Rejects `line` unless `header` names each field exactly once.
    [[nodiscard]] static Columns from_header(const Row& header, std::uint64_t line);

    [[nodiscard]] bool has_action(const Row& row) const { return is_action(row[of_field_[action_field]]); }

    /// Rejects `line` unless `row` is an event.
    [[nodiscard]] InputEvent event_in(const Row& row, std::uint64_t line) const;

private:
    std::array<std::size_t, field_names.size()> of_field_{entity_field, action_field, key_field};
    std::size_t width_ = field_names.size();
    std::size_t named_width_ = field_names.size();  ///< Without the unnamed columns at the right.
    bool from_header_ = false;
};

}  // namespace wipecast::cli
