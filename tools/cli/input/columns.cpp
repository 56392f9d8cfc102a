#include "tools/cli/input/columns.hpp"

#include <bitset>

namespace wipecast::cli {

std::size_t Columns::names_in(const TableRow& row) {
    std::bitset<field_names.size()> named;
    for (std::size_t column = 0; column < row.size(); ++column) {
        if (const auto field = field_named(row[column])) named.set(*field);
    }
    return named.count();
}

Columns Columns::from_header(const TableRow& header, std::uint64_t line) {
    Columns columns;
    columns.from_header_ = true;
    columns.width_ = header.size();
    std::bitset<field_names.size()> named;
    for (std::size_t column = 0; column < header.size(); ++column) {
        if (!header[column].empty()) columns.named_width_ = column + 1;
        const std::optional<std::size_t> field = field_named(header[column]);
        if (!field) continue;
        if (named[*field]) {
            reject_line(line, "the header has two columns named " + excerpt(field_names.at(*field)) + "; rename one");
        }
        named.set(*field);
        columns.of_field_.at(*field) = column;
    }
    for (std::size_t field = 0; field < field_names.size(); ++field) {
        if (named[field]) continue;
        reject_line(line, "the header has no column named " + excerpt(field_names.at(field)) +
                              "; it needs entity, action and key");
    }
    return columns;
}

InputEvent Columns::event_in(const TableRow& row, std::uint64_t line) const {
    for (std::size_t field = 0; field < field_names.size(); ++field) {
        if (of_field_.at(field) < row.size()) continue;
        reject_line(line, "the row ends after " + excerpt(row[row.size() - 1]) + ", with no " +
                              std::string(field_names.at(field)) +
                              (field == key_field ? "; for an empty key, keep its separator"
                                                  : "; each row needs an entity, an action and a key"));
    }
    // Most likely a key was cut in two, and announcing its first half would leave the real one stale.
    if (row.size() > width_ && !row.blank_from(named_width_)) {
        std::size_t surplus = named_width_;
        while (trimmed(row[surplus]).empty()) ++surplus;
        reject_line(line, excerpt(row[surplus]) + " is in column " + std::to_string(surplus + 1) + " of a table with " +
                              std::to_string(named_width_) +
                              "; put quotes around a value that holds the separator, or " +
                              (from_header_ ? "name the column in the header" : "add a header that names the columns"));
    }
    return checked_event(line, row[of_field_[entity_field]], row[of_field_[action_field]], row[of_field_[key_field]]);
}

}  // namespace wipecast::cli
