#include "tools/sources/follow/settings.hpp"

#include <algorithm>

#include <boost/crc.hpp>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"
#include "lib/wire/guard_checks.hpp"

namespace wipecast::sources {
namespace {

/// The first of `letters` that is not inside double quotes.
std::size_t find_unquoted(std::string_view text, std::string_view letters) {
    bool is_quoted = false;
    for (std::size_t index = 0; index < text.size(); ++index) {
        if (text[index] == '"') is_quoted = !is_quoted;
        if (!is_quoted && letters.find(text[index]) != std::string_view::npos) return index;
    }
    return std::string_view::npos;
}

}  // namespace

FollowedTable parse_followed_table(std::string_view text) {
    const std::size_t first = find_unquoted(text, ":");
    const std::size_t last = text.rfind(':');
    if (first == 0 || first >= last || last + 1 == text.size() || !detail::is_utf8(text)) {
        throw InvalidInput(detail::quote(text) + " is not TABLE:ENTITY:COLUMN, such as prices:price:item");
    }
    FollowedTable followed{.table = std::string(text.substr(0, first)),
                           .entity = std::string(text.substr(first + 1, last - first - 1)),
                           .column = std::string(text.substr(last + 1))};
    detail::check_guardable(followed.entity);
    return followed;
}

std::string publication_name(std::string_view source) {
    constexpr std::size_t longest_kept = 43;  // Of 63 bytes, the prefix takes 9 and the checksum up to 11.
    std::string plain(source.substr(0, longest_kept));
    std::ranges::replace_if(
        plain, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); }, '_');
    if (plain == source) return "wipecast_" + plain;
    boost::crc_32_type checksum;
    checksum.process_bytes(source.data(), source.size());
    return "wipecast_" + plain + '_' + std::to_string(checksum.checksum());
}

bool names_standby(std::string_view setting, std::string_view application) {
    // What comes before a bracket, such as "ANY 2", names nobody.
    if (const std::size_t bracket = find_unquoted(setting, "("); bracket != std::string_view::npos) {
        setting.remove_prefix(bracket + 1);
    }
    while (!setting.empty()) {
        std::string_view word = setting.substr(0, find_unquoted(setting, ",) \t\n\r\f\v"));
        setting.remove_prefix(std::min(word.size() + 1, setting.size()));
        if (word.size() >= 2 && word.front() == '"') word = word.substr(1, word.size() - 2);
        std::string name(word);
        for (std::size_t at = 0; (at = name.find("\"\"", at)) != std::string::npos; ++at) name.erase(at, 1);
        if (name == "*" || (!name.empty() && detail::equal_ignoring_case(name, application))) return true;
    }
    return false;
}

}  // namespace wipecast::sources
