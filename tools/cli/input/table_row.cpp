#include "tools/cli/input/table_row.hpp"

#include <new>

#include "tools/cli/input/record.hpp"

namespace wipecast::cli {

TableRow::TableRow(char separator) {
    constexpr std::size_t growth_bytes = 16384;
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, growth_bytes);
}

bool TableRow::add_line(std::string_view line) {
    if (!in_quotes()) {
        cells_.clear();
        starts_.resize(1);
    }
    // Strict mode catches text after a closing quote, but would also refuse the quotes in an unquoted cell such as
    // {"id":7}, which TSV writers leave as they are. So it is off for just those.
    for (std::size_t quote = line.find('"'); quote != std::string_view::npos; quote = line.find('"')) {
        if (!parse(line.substr(0, quote), true) || !parse("\"", in_quotes())) return false;
        line.remove_prefix(quote + 1);
    }
    return parse(line, true);
}

std::string_view TableRow::operator[](std::size_t column) const {
    if (column >= size()) return {};
    return std::string_view(cells_).substr(starts_[column], starts_[column + 1] - starts_[column]);
}

bool TableRow::blank_from(std::size_t column) const {
    return column >= size() || trimmed(std::string_view(cells_).substr(starts_[column])).empty();
}

bool TableRow::parse(std::string_view text, bool strict) {
    const auto add_cell = [](void* cell, std::size_t bytes, void* self) {
        TableRow& row = *static_cast<TableRow*>(self);
        row.starts_.push_back(row.cells_.append(static_cast<const char*>(cell), bytes).size());
    };
    csv_set_opts(&parser_, strict ? CSV_STRICT : 0);
    if (csv_parse(&parser_, text.data(), text.size(), add_cell, nullptr, this) == text.size()) return true;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return false;
}

}  // namespace wipecast::cli
