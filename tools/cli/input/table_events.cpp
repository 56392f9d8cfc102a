#include <wipecast/text.hpp>

#include "tools/cli/input/columns.hpp"
#include "tools/cli/input/formats.hpp"
#include "tools/cli/input/table_start.hpp"

namespace wipecast::cli {
namespace {

bool looks_like_event(std::string_view text, char separator, const Columns& columns) {
    TableRow row(separator);
    row.add_line(std::string(text.substr(0, text.find_first_of("\"\r\n"))) + '\n');
    return row.size() >= field_names.size() && columns.has_action(row);
}

/// Fills `row` from `first` and, while a quote is open, from the lines after it.
void read_row(const Line& first, TextReader& text, const Columns& columns, TableRow& row) {
    const auto reject = [&](const std::string& fault, Code code = Code::invalid_input) {
        const std::string cause = "the quoted value in column " + std::to_string(row.size() + 1) + " " + fault;
        reject_line(first.number, cause + "; put quotes around the whole value, and write each quote within it twice",
                    code);
    };
    bool well_formed = row.add_line(first.text);
    std::size_t bytes = first.text.size();
    for (Line next; well_formed && row.in_quotes(); well_formed = row.add_line(next.text)) {
        if (!text.read_line(next)) reject("is never closed");
        bytes += next.text.size();
        if (bytes > max_record_bytes) reject("is not closed within " + format_size(max_record_bytes), Code::over_limit);
        // Two stray quotes would otherwise hide all the events between them in one cell.
        if (looks_like_event(next.text, row.separator(), columns)) {
            reject("is still open on line " + std::to_string(next.number) + ", which looks like an event");
        }
    }
    if (!well_formed) reject("has text after its closing quote");
}

}  // namespace

void parse_table_events(TextReader& text, const InputSink& sink) {
    Line line;
    const std::optional<char> separator = find_first_row(text, line);
    if (!separator) return;
    TableRow row(*separator);
    Columns columns;
    do {
        read_row(line, text, columns, row);
        if (!columns.has_action(row) && Columns::names_in(row) == field_names.size()) {
            columns = Columns::from_header(row, line.number);  // Each of several joined files has its own header.
        } else if (!row.blank_from(0)) {
            sink(columns.event_in(row, line.number));
        }
        text.skip_wrapping();
    } while (text.read_line(line));
}

}  // namespace wipecast::cli
