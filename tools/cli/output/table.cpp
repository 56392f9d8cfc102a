#include "tools/cli/output/table.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include <wipecast/text.hpp>

namespace wipecast::cli {
namespace {

/// A longer cell pushes the rest of its own row along, instead of widening every row.
constexpr std::size_t widest_column = 48;

/// How many terminal columns valid UTF-8 takes.
std::size_t display_width(std::string_view text) {
    static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (utf8 == nullptr) return text.size();
    auto* const previous = uselocale(utf8);
    std::size_t width = 0;
    std::mbstate_t state{};
    while (!text.empty()) {
        wchar_t character = 0;
        const std::size_t length = std::mbrtowc(&character, text.data(), text.size(), &state);
        if (length == 0 || length > text.size()) break;
        const int columns = wcwidth(character);
        width += columns < 0 ? 1 : static_cast<std::size_t>(columns);
        text.remove_prefix(length);
    }
    uselocale(previous);
    return width + text.size();
}

std::string format_row(const Row& row, const std::vector<Column>& columns, const std::vector<std::size_t>& widths) {
    std::string line;
    std::size_t owed_spaces = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
        if (widths[i] == 0) continue;
        const std::size_t padding = widths[i] - std::min(widths[i], display_width(row[i].text));
        if (columns[i].right_aligned) owed_spaces += padding;
        if (!row[i].text.empty()) {
            line.append(owed_spaces, ' ').append(paint(row[i].colour, row[i].text));
            owed_spaces = 0;
        }
        owed_spaces += 2 + (columns[i].right_aligned ? 0 : padding);
    }
    return line;
}

}  // namespace

std::string format_table(const std::vector<Column>& columns, std::vector<Row> rows, std::string_view indent) {
    std::vector<std::size_t> widths(columns.size());
    for (Row& row : rows) {
        for (std::size_t i = 0; i < row.size(); ++i) {
            row[i].text = printable(row[i].text);
            widths.at(i) = std::max(widths.at(i), std::min(display_width(row[i].text), widest_column));
        }
    }
    Row headings;
    for (std::size_t i = 0; i < columns.size(); ++i) {
        headings.push_back({std::string(columns[i].heading), Colour::bold});
        if (widths[i] != 0) widths[i] = std::max(widths[i], columns[i].heading.size());
    }
    rows.insert(rows.begin(), headings);

    std::string table;
    for (const Row& row : rows) {
        const std::string line = format_row(row, columns, widths);
        if (!line.empty()) table.append(indent).append(line).append("\n");
    }
    return table;
}

}  // namespace wipecast::cli
