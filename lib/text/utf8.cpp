#include "lib/text/utf8.hpp"

#include <algorithm>

#include <utf8.h>

#include <wipecast/text.hpp>

namespace wipecast::detail {

bool is_utf8(std::string_view text) { return is_plain_ascii(text) || utf8::is_valid(text.begin(), text.end()); }

Character first_character(std::string_view text) {
    constexpr std::size_t longest = 4;
    for (std::size_t bytes = 1; bytes <= std::min(longest, text.size()); ++bytes) {
        if (utf8::is_valid(text.begin(), text.begin() + bytes)) {
            return {.code = utf8::unchecked::peek_next(text.begin()), .bytes = bytes, .valid = true};
        }
    }
    return {.code = static_cast<std::uint8_t>(text.front())};
}

std::string fit_text(std::string_view text, std::size_t max_bytes) {
    std::string fitted;
    while (!text.empty()) {
        const Character character = first_character(text);
        const std::string_view bytes = character.valid ? text.substr(0, character.bytes) : "\xEF\xBF\xBD";
        if (fitted.size() + bytes.size() > max_bytes) break;
        fitted += bytes;
        text.remove_prefix(character.bytes);
    }
    return fitted;
}

std::string quote(std::string_view text, std::size_t longest) {
    if (text.size() <= longest) return '"' + printable(text) + '"';
    std::size_t cut = 0;
    for (std::size_t end = 0; end <= longest; end += first_character(text.substr(end)).bytes) cut = end;
    return '"' + printable(text.substr(0, cut)) + "...\"";
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
    const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
    return std::ranges::equal(left, right, {}, lower, lower);
}

}  // namespace wipecast::detail
