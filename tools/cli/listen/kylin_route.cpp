#include "tools/cli/listen/kylin_route.hpp"

#include <algorithm>
#include <cctype>
#include <string_view>

namespace wipecast::cli {
namespace {

/// Even when every byte is escaped, two segments stay far below the 8 KiB that Tomcat allows for a request's head.
constexpr std::size_t longest_segment = 255;

/// Whether every proxy, servlet container and framework hands this path segment on unchanged. A mangled key would earn
/// a 200 and drop nothing, so whatever is in doubt counts as unfit.
bool survives_in_path(std::string_view text) {
    constexpr std::string_view reinterpreted = "/\\;%?#+";
    const auto is_plain = [&](char c) { return c >= ' ' && c <= '~' && reinterpreted.find(c) == std::string::npos; };
    return !text.empty() && text.size() <= longest_segment && std::ranges::all_of(text, is_plain) &&
           text.front() != ' ' && text.back() != ' ' && text.back() != '.';
}

std::string path_segment(std::string_view text) {
    constexpr std::string_view hex_digits = "0123456789ABCDEF";
    constexpr std::string_view unreserved_marks = "-._~";
    std::string segment = "/";
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (std::isalnum(byte) != 0 || unreserved_marks.find(c) != std::string::npos) {
            segment += c;
        } else {
            segment += {'%', hex_digits[byte / hex_digits.size()], hex_digits[byte % hex_digits.size()]};
        }
    }
    return segment;
}

}  // namespace

std::optional<KylinRoute> route_for(const Event& event) {
    if (event.key.empty() || !survives_in_path(event.entity)) return std::nullopt;
    const std::string start = "/cache" + path_segment(event.entity);
    const std::string action = path_segment(to_string(event.action));
    if (survives_in_path(event.key)) return KylinRoute{.path = start + path_segment(event.key) + action};
    return KylinRoute{.path = start + action, .body = event.key};
}

KylinRoute route_for_clearing_all() { return {.path = "/cache/all/all/update"}; }

}  // namespace wipecast::cli
