#pragma once

#include <csv.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// The cells of one row of a table, split by libcsv, which drops the spaces around a cell unless they are within its
/// quotes.
class TableRow {
public:
    explicit TableRow(char separator);
    TableRow(const TableRow&) = delete;
    TableRow& operator=(const TableRow&) = delete;
    ~TableRow() { csv_free(&parser_); }

    /// Goes on with the row if it is `in_quotes`, and otherwise begins a new one. `line` ends with its only line break.
    /// Returns false if text follows a closing quote, and must then not be called again.
    bool add_line(std::string_view line);

    /// Whether a further cell is open, and goes on in the next line.
    [[nodiscard]] bool in_quotes() const { return parser_.quoted != 0; }
    [[nodiscard]] char separator() const { return static_cast<char>(parser_.delim_char); }
    [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }

    /// A cell beyond the last is empty.
    [[nodiscard]] std::string_view operator[](std::size_t column) const;

    /// Whether no cell from `column` onwards holds anything but spaces.
    [[nodiscard]] bool blank_from(std::size_t column) const;

private:
    bool parse(std::string_view text, bool strict);

    csv_parser parser_{};
    std::string cells_;
    std::vector<std::size_t> starts_{0};  ///< Where each cell begins in `cells_`, and then where the last one ends.
};

}  // namespace wipecast::cli
