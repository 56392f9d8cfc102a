#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/cli/output/console.hpp"

namespace wipecast::cli {

struct Cell {
    std::string text{};
    Colour colour = Colour::none;
};

struct Column {
    std::string_view heading{};
    bool right_aligned = false;
};

using Row = std::vector<Cell>;

/// Lines of aligned, printable cells. A column without any text is left out, as is a line of empty headings.
[[nodiscard]] std::string format_table(const std::vector<Column>& columns, std::vector<Row> rows,
                                       std::string_view indent = "");

}  // namespace wipecast::cli
