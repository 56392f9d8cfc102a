#include "tools/cli/input/table_start.hpp"

#include "tools/cli/input/bad_line.hpp"
#include "tools/cli/input/columns.hpp"
#include "tools/cli/input/fields.hpp"
#include "tools/cli/input/row_splitter.hpp"

#include <algorithm>

namespace wipecast::cli {
namespace {

constexpr std::size_t max_title_lines = 100;

/// What a line may be, from the least telling to the most.
enum class Likeness : std::uint8_t { title, empty_row, broken_event, broken_header, event, header };

bool is_ascii_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

bool resembles_event(const Row& row) {
    for (std::size_t column = 0; column < row.size(); ++column) {
        if (row.size() > 1 && is_action(row[column])) return true;
    }
    const std::string_view action = row[action_field];
    return !row[entity_field].empty() && !row[key_field].empty() && !action.empty() &&
           std::ranges::all_of(action, is_ascii_letter);
}

Likeness likeness_of(std::string_view text, char separator) {
    RowSplitter splitter(separator);
    const bool whole = splitter.add_line(text) == RowSplitter::Outcome::whole;
    const Row& row = splitter.row();
    const std::size_t names = Columns::names_in(row);
    if (names == field_names.size()) return Likeness::header;
    if (is_action(row[action_field])) return Likeness::event;
    if (names > 1) return Likeness::broken_header;
    if (resembles_event(row)) return Likeness::broken_event;
    return whole && row.blank_from(0) ? Likeness::empty_row : Likeness::title;
}

/// Names the fault of a line that was meant as a header or an event, and is neither.
[[noreturn]] void reject_broken_start(std::string_view text, std::uint64_t line, char separator) {
    RowSplitter splitter(separator);
    splitter.add_line(text);
    const Row& row = splitter.row();
    if (Columns::names_in(row) > 1) static_cast<void>(Columns::from_header(row, line));
    reject_line(line, "unknown action " + excerpt(row[action_field]) + " in " + excerpt(trimmed(text)) +
                          "; use create, update or drop, or begin with a header that names the columns entity, action "
                          "and key");
}

}  // namespace

std::optional<char> TableStart::examine(std::string_view text, std::uint64_t line) {
    if (trimmed(text).empty() || take_separator_line(trimmed(text))) return std::nullopt;

    Likeness best = Likeness::title;
    std::string fitting;
    for (const char separator : separators_) {
        const Likeness likeness = likeness_of(text, separator);
        if (likeness > best) fitting.clear();
        best = std::max(best, likeness);
        if (likeness == best) fitting += separator;
    }

    if (best == Likeness::title) note_title(text, line);
    if (best <= Likeness::empty_row) return std::nullopt;
    if (best == Likeness::event) reject_titles();
    if (best < Likeness::event) reject_broken_start(text, line, fitting.front());
    if (fitting.size() > 1) {
        reject_line(line, excerpt(trimmed(text)) + " can be split at " + excerpt(fitting.substr(0, 1)) + " or at " +
                              excerpt(fitting.substr(1, 1)) + "; say which with a first line such as " +
                              excerpt("sep=" + fitting.substr(0, 1)));
    }
    return fitting.front();
}

void TableStart::reject_titles() const {
    if (titles_ == 0) return;
    reject_line(first_title_line_, first_title_ +
                                       " is neither an event, such as cube,update,sales, nor a header; correct or "
                                       "remove it or, if it is a title, put the header entity,action,key below it");
}

bool TableStart::take_separator_line(std::string_view text) {
    constexpr std::string_view prefix = "sep=";
    if (text.size() > 2 && text.front() == '"' && text.back() == '"') text = text.substr(1, text.size() - 2);
    if (!spells(text.substr(0, prefix.size()), prefix)) return false;
    text.remove_prefix(prefix.size());
    if (text.empty()) return true;  // It named a tab, which went with the spaces and is among those tried anyway.
    if (text.size() > 1 || text == "\"") return false;
    separators_ = text;
    return true;
}

void TableStart::note_title(std::string_view text, std::uint64_t line) {
    text = trimmed(text);
    if (titles_++ == 0) {
        first_title_ = excerpt(text);
        first_title_line_ = line;
    }
    if (titles_ > 1 && (text.starts_with("{\"") || text.starts_with("[{") || text == "{" || text == "[")) {
        reject_line(first_title_line_, first_title_ + " stands above the JSON on line " + std::to_string(line) +
                                           ", and is not JSON; remove it");
    }
    if (titles_ > max_title_lines) reject_titles();
}

}  // namespace wipecast::cli
