#include "tools/cli/input/row_splitter.hpp"

#include "tools/cli/input/fields.hpp"

#include <new>

namespace wipecast::cli {

std::string_view Row::operator[](std::size_t column) const {
    if (column >= size()) return {};
    const std::size_t begin = column == 0 ? 0 : ends_[column - 1];
    return std::string_view(text_).substr(begin, ends_[column] - begin);
}

bool Row::blank_from(std::size_t column) const {
    return column >= size() || trimmed(std::string_view(text_).substr(column == 0 ? 0 : ends_[column - 1])).empty();
}

void Row::add(std::string_view cell) {
    text_ += cell;
    ends_.push_back(text_.size());
}

void Row::clear() {
    text_.clear();
    ends_.clear();
}

RowSplitter::RowSplitter(char separator) {
    constexpr std::size_t growth_bytes = 16384;
    csv_init(&parser_, 0);
    csv_set_delim(&parser_, static_cast<unsigned char>(separator));
    csv_set_blk_size(&parser_, growth_bytes);
}

RowSplitter::~RowSplitter() { csv_free(&parser_); }

RowSplitter::Outcome RowSplitter::add_line(std::string_view line) {
    if (!in_quotes()) row_.clear();
    // Strict mode catches text after a closing quote, but would also refuse the quotes in an unquoted cell such as
    // {"id":7}, which TSV writers leave as they are. So it is off for just those.
    for (std::size_t quote = line.find('"'); quote != std::string_view::npos; quote = line.find('"')) {
        if (!parse(line.substr(0, quote), true) || !parse("\"", in_quotes())) return Outcome::text_after_quote;
        line.remove_prefix(quote + 1);
    }
    if (!parse(line, true)) return Outcome::text_after_quote;
    return in_quotes() ? Outcome::open_quote : Outcome::whole;
}

bool RowSplitter::parse(std::string_view text, bool strict) {
    const auto add_cell = [](void* cell, std::size_t size, void* row) {
        static_cast<Row*>(row)->add({static_cast<const char*>(cell), size});
    };
    csv_set_opts(&parser_, strict ? CSV_STRICT : 0);
    if (csv_parse(&parser_, text.data(), text.size(), add_cell, nullptr, &row_) == text.size()) return true;
    if (csv_error(&parser_) != CSV_EPARSE) throw std::bad_alloc();
    return false;
}

}  // namespace wipecast::cli
