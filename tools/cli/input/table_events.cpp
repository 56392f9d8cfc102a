#include "tools/cli/input/table_events.hpp"

#include "tools/cli/input/bad_line.hpp"
#include "tools/cli/input/columns.hpp"
#include "tools/cli/input/row_splitter.hpp"
#include "tools/cli/input/table_start.hpp"

#include <wipecast/text.hpp>

#include <optional>
#include <string>

namespace wipecast::cli {
namespace {

/// Reads the rows of a table whose separator is known.
class TableRows {
public:
    TableRows(TextReader& text, char separator) : text_(&text), separator_(separator), splitter_(separator) {}

    /// Reads the row that begins with `first`, which is line number `line`. Headers and empty rows give nothing.
    std::optional<InputEvent> read(std::string_view first, std::uint64_t line) {
        split(first, line);
        const Row& row = splitter_.row();
        if (row.blank_from(0)) return std::nullopt;
        if (!columns_.has_action(row) && Columns::names_in(row) == field_names.size()) {
            columns_ = Columns::from_header(row, line);  // Joined files have one each.
            return std::nullopt;
        }
        return columns_.event_in(row, line);
    }

private:
    void split(std::string_view first, std::uint64_t line) {
        RowSplitter::Outcome outcome = splitter_.add_line(first);
        std::size_t size = first.size();
        std::string next;
        while (outcome == RowSplitter::Outcome::open_quote) {
            const std::uint64_t next_line = text_->line();
            if (!text_->read_line(next)) reject_quote(line, "is never closed");
            size += next.size();
            if (size > max_record_bytes) reject_quote(line, "is not closed within " + format_size(max_record_bytes));
            // Two stray quotes would otherwise hide all the events between them in one cell.
            if (quotes_an_event(next)) {
                reject_quote(line,
                             "is still open on line " + std::to_string(next_line) + ", which looks like an event");
            }
            outcome = splitter_.add_line(next);
        }
        if (outcome == RowSplitter::Outcome::text_after_quote) reject_quote(line, "has text after its closing quote");
    }

    [[nodiscard]] bool quotes_an_event(std::string_view line) const {
        RowSplitter alone(separator_);
        alone.add_line(std::string(line.substr(0, line.find_first_of("\"\r\n"))) + '\n');
        return alone.row().size() >= field_names.size() && columns_.has_action(alone.row());
    }

    [[noreturn]] void reject_quote(std::uint64_t line, const std::string& fault) const {
        reject_line(line, "the quoted value in column " + std::to_string(splitter_.row().size() + 1) + " " + fault +
                              "; put quotes around the whole value, and write each quote within it twice");
    }

    TextReader* text_;
    char separator_;
    RowSplitter splitter_;
    Columns columns_;
};

}  // namespace

void parse_table_events(TextReader& text, const InputSink& sink) {
    TableStart start;
    std::optional<TableRows> rows;
    std::string content;
    for (;;) {
        text.skip_wrapping();
        const std::uint64_t line = text.line();
        if (!text.read_line(content)) break;
        if (!rows) {
            const std::optional<char> separator = start.examine(content, line);
            if (!separator) continue;
            rows.emplace(text, *separator);
        }
        if (const std::optional<InputEvent> event = rows->read(content, line)) sink(*event);
    }
    if (!rows) start.reject_titles();
}

}  // namespace wipecast::cli
