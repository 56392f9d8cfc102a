#include "tools/cli/listen/kylin_route.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <memory>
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
    const std::unique_ptr<char, decltype(&curl_free)> escaped(
        curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    if (!escaped) throw std::bad_alloc();
    return '/' + std::string(escaped.get());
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
