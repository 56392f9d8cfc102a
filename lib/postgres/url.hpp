#pragma once

// Needs no libpq, so that a build without it can still say why it takes no such URL.

#include <algorithm>
#include <cctype>
#include <cstring>
#include <span>
#include <string_view>

namespace wipecast::detail::postgres {

[[nodiscard]] inline bool is_url(std::string_view text) {
    const auto same = [](char left, char right) { return std::tolower(static_cast<unsigned char>(left)) == right; };
    const std::string_view scheme = text.substr(0, text.find("://"));
    return scheme.size() < text.size() && (std::ranges::equal(scheme, std::string_view("postgresql"), same) ||
                                           std::ranges::equal(scheme, std::string_view("postgres"), same));
}

/// Overwrites the passwords of any URL among a program's arguments, which every user of the machine can list.
inline void hide_passwords(int argc, char** argv) {
    for (char* argument : std::span(argv, argc)) {
        const std::string_view text = argument;
        const auto hide = [&](std::size_t from, std::size_t to) {
            if (from < to) std::memset(argument + from, '*', std::min(to, text.size()) - from);
        };
        const std::size_t scheme_end = text.find("://");
        if (scheme_end == std::string_view::npos) continue;
        const std::size_t colon = text.find(':', scheme_end + 1);
        const std::size_t at = text.rfind('@');
        constexpr std::string_view key = "password=";
        for (std::size_t found = text.find(key); found != std::string_view::npos; found = text.find(key, found + 1)) {
            hide(found + key.size(), text.find('&', found));
        }
        if (at != std::string_view::npos && colon < at) hide(colon + 1, at);
    }
}

}  // namespace wipecast::detail::postgres
