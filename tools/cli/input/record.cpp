#include "tools/cli/input/record.hpp"

#include <algorithm>

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::cli {

/// The most of a value that an error message repeats.
constexpr std::size_t max_excerpt_bytes = 60;

void reject_line(std::uint64_t line, const std::string& cause, Code code) {
    throw InvalidInput("line " + std::to_string(line) + ": " + cause, code);
}

std::string excerpt(std::string_view value) { return detail::quote(value, max_excerpt_bytes); }

std::string_view trimmed(std::string_view text) {
    const auto is_blank = [](char byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; };
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    return text;
}

bool spells(std::string_view text, std::string_view word) { return detail::equal_ignoring_case(trimmed(text), word); }

std::optional<std::size_t> field_named(std::string_view name) {
    for (std::size_t field = 0; field < field_names.size(); ++field) {
        if (spells(name, field_names.at(field))) return field;
    }
    return std::nullopt;
}

bool is_action(std::string_view text) {
    return std::ranges::any_of(std::array{Action::create, Action::update, Action::drop},
                               [text](Action action) { return spells(text, to_string(action)); });
}

InputEvent checked_event(std::uint64_t line, std::string_view entity, std::string_view action, std::string_view key) {
    try {
        check_entity(entity);
        const Action parsed = parse_action(trimmed(action).substr(0, max_excerpt_bytes));
        check_key(key);
        return {.entity = std::string(entity), .action = parsed, .key = std::string(key)};
    } catch (const InvalidInput& error) {
        reject_line(line, error.what(), error.code());
    }
}

}  // namespace wipecast::cli
