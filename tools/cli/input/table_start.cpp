#include "tools/cli/input/table_start.hpp"

#include <algorithm>

#include "tools/cli/input/columns.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t max_title_lines = 100;

/// What a line may be, from the least telling to the most.
enum class Likeness : std::uint8_t { title, empty_row, broken_event, broken_header, event, header };

bool is_ascii_letter(char byte) { return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z'); }

bool resembles_event(const TableRow& row) {
    for (std::size_t column = 0; column < row.size(); ++column) {
        if (row.size() > 1 && is_action(row[column])) return true;
    }
    const std::string_view action = row[action_field];
    return !row[entity_field].empty() && !row[key_field].empty() && !action.empty() &&
           std::ranges::all_of(action, is_ascii_letter);
}

Likeness likeness_of(std::string_view text, char separator) {
    TableRow row(separator);
    const bool whole = row.add_line(text) && !row.in_quotes();
    const std::size_t names = Columns::names_in(row);
    if (names == field_names.size()) return Likeness::header;
    if (is_action(row[action_field])) return Likeness::event;
    if (names > 1) return Likeness::broken_header;
    if (resembles_event(row)) return Likeness::broken_event;
    return whole && row.blank_from(0) ? Likeness::empty_row : Likeness::title;
}

/// The most that `text` may be, and those of `separators` that make it so.
std::pair<Likeness, std::string> best_likeness(std::string_view text, std::string_view separators) {
    Likeness best = Likeness::title;
    std::string fitting;
    for (const char separator : separators) {
        const Likeness likeness = likeness_of(text, separator);
        if (likeness > best) fitting.clear();
        best = std::max(best, likeness);
        if (likeness == best) fitting += separator;
    }
    return {best, fitting};
}

/// Returns whether `text` is a line such as `sep=;`, and if so narrows `separators` to the one that it names.
bool take_separator_line(std::string_view text, std::string& separators) {
    constexpr std::string_view prefix = "sep=";
    if (text.size() > 2 && text.front() == '"' && text.back() == '"') text = text.substr(1, text.size() - 2);
    if (!spells(text.substr(0, prefix.size()), prefix)) return false;
    text.remove_prefix(prefix.size());
    if (text.empty()) return true;  // It named a tab, which went with the spaces and is among those tried anyway.
    if (text.size() > 1 || text == "\"") return false;
    separators = text;
    return true;
}

/// Names the fault of a line that was meant as a header or an event, and is neither.
[[noreturn]] void reject_broken_start(const Line& line, char separator) {
    TableRow row(separator);
    row.add_line(line.text);
    if (Columns::names_in(row) > 1) static_cast<void>(Columns::from_header(row, line.number));
    reject_line(
        line.number,
        "unknown action " + excerpt(row[action_field]) + " in " + excerpt(trimmed(line.text)) +
            "; use create, update or drop, or begin with a header that names the columns entity, action and key");
}

}  // namespace

std::optional<char> find_first_row(TextReader& text, Line& line) {
    std::string separators = ",\t;|";
    std::size_t titles = 0;
    Line first_title;  // Its text is an excerpt.
    for (text.skip_wrapping(); text.read_line(line); text.skip_wrapping()) {
        const std::string_view content = trimmed(line.text);
        if (content.empty() || take_separator_line(content, separators)) continue;
        const auto [likeness, fitting] = best_likeness(line.text, separators);
        if (likeness == Likeness::empty_row) continue;
        if (likeness == Likeness::title) {
            if (++titles == 1) {
                first_title = {excerpt(content), line.number};
            } else if (content.starts_with("{\"") || content.starts_with("[{") || content == "{" || content == "[") {
                reject_line(first_title.number, first_title.text + " stands above the JSON on line " +
                                                    std::to_string(line.number) + ", and is not JSON; remove it");
            }
            if (titles > max_title_lines) break;
            continue;
        }
        if (likeness < Likeness::event) reject_broken_start(line, fitting.front());
        if (likeness == Likeness::event && titles > 0) break;
        if (fitting.size() == 1) return fitting.front();
        reject_line(line.number, excerpt(content) + " can be split at " + excerpt(fitting.substr(0, 1)) + " or at " +
                                     excerpt(fitting.substr(1, 1)) + "; say which with a first line such as " +
                                     excerpt("sep=" + fitting.substr(0, 1)));
    }
    if (titles == 0) return std::nullopt;
    reject_line(first_title.number, first_title.text +
                                        " is neither an event, such as cube,update,sales, nor a header; correct or "
                                        "remove it or, if it is a title, put the header entity,action,key below it");
}

}  // namespace wipecast::cli
