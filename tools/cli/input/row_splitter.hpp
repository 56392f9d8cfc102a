#pragma once

#include <csv.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// The cells of one row of a table.
class Row {
public:
    [[nodiscard]] std::size_t size() const { return ends_.size(); }

    /// Empty beyond the last cell.
    [[nodiscard]] std::string_view operator[](std::size_t column) const;

    /// Whether no cell from `column` onwards holds anything but spaces.
    [[nodiscard]] bool blank_from(std::size_t column) const;

    void add(std::string_view cell);
    void clear();

private:
    std::string text_;
    std::vector<std::size_t> ends_;
};

/// Splits lines into cells with libcsv, which drops the spaces around a cell unless they are within its quotes.
class RowSplitter {
public:
    enum class Outcome : std::uint8_t {
        whole,             ///< The row has ended.
        open_quote,        ///< Its last cell goes on in the next line, and is not in `row()` yet.
        text_after_quote,  ///< It is malformed, and the splitter is of no further use.
    };

    explicit RowSplitter(char separator);
    RowSplitter(const RowSplitter&) = delete;
    RowSplitter& operator=(const RowSplitter&) = delete;
    RowSplitter(RowSplitter&&) = delete;
    RowSplitter& operator=(RowSplitter&&) = delete;
    ~RowSplitter();

    /// `line` ends with its only line break.
    Outcome add_line(std::string_view line);

    [[nodiscard]] bool in_quotes() const { return parser_.quoted != 0; }
    [[nodiscard]] const Row& row() const { return row_; }

private:
    bool parse(std::string_view text, bool strict);

    csv_parser parser_{};
    Row row_;
};

}  // namespace wipecast::cli
