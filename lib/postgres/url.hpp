#pragma once

// Needs no libpq, so that a build without it can still say why it takes no such URL.

#include <algorithm>
#include <cctype>
#include <string_view>

namespace wipecast::detail::postgres {

[[nodiscard]] inline bool is_url(std::string_view text) {
    const auto same = [](char left, char right) { return std::tolower(static_cast<unsigned char>(left)) == right; };
    const std::string_view scheme = text.substr(0, text.find("://"));
    return scheme.size() < text.size() && (std::ranges::equal(scheme, std::string_view("postgresql"), same) ||
                                           std::ranges::equal(scheme, std::string_view("postgres"), same));
}

/// A slip in the scheme, or libpq's other form, "host=db-1 dbname=app".
[[nodiscard]] inline bool is_meant_as_url(std::string_view text) {
    const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
    return text.starts_with("postgres:") || text.starts_with("postgresql:") || text.starts_with("host=") ||
           has(" host=") || has("dbname=") || has("service=") || has("password=");
}

}  // namespace wipecast::detail::postgres
