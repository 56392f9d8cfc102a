#include "tools/cli/purge/request_template.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <new>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::cli {
namespace {

/// Varnish and nginx take 8 KiB for a line of a request's head.
constexpr std::size_t longest_line = 8000;

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

std::string percent_encoded(std::string_view text) {
    if (text.empty()) return {};  // To libcurl, a length of 0 means a C string.
    const CurlText encoded(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
    if (!encoded) throw std::bad_alloc();
    return encoded.get();
}

std::string percent_decoded(const std::string& text) {
    int size = 0;
    const CurlText decoded(curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
    if (!decoded) throw std::bad_alloc();
    return {decoded.get(), static_cast<std::size_t>(size)};
}

std::string with_slashes_kept(std::string_view key) {
    std::string path;
    for (std::size_t slash = 0; (slash = key.find('/')) != std::string_view::npos; key.remove_prefix(slash + 1)) {
        path += percent_encoded(key.substr(0, slash)) + '/';
    }
    return path + percent_encoded(key);
}

/// Each server on the way may decode once more, take a backslash for a slash, or cut a segment at a semicolon.
bool may_have_dot_segment(std::string path) {
    for (std::string decoded; (decoded = percent_decoded(path)) != path;) path = std::move(decoded);
    std::ranges::replace(path, '\\', '/');
    for (std::size_t start = 0; (start = path.find("/.", start)) != std::string::npos;) {
        start += path.compare(start, 3, "/..") == 0 ? 3 : 2;
        if (start == path.size() || std::string_view("/;?#\0", 5).find(path[start]) != std::string_view::npos) {
            return true;
        }
    }
    return false;
}

/// Some servers merge two slashes and some do not, so it is not known which page such a path names.
bool is_plain_path(const std::string& target) {
    const std::string path = target.substr(0, target.find('?'));
    return path.starts_with('/') && path.find("//") == std::string::npos && !may_have_dot_segment(path);
}

bool is_control_byte(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

bool is_http_token(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](unsigned char byte) {
        return std::isalnum(byte) != 0 || byte == '-' || byte == '_' || byte == '.';
    });
}

void check_header(std::string_view header) {
    const std::size_t colon = header.find(':');
    std::string name(header.substr(0, colon));
    if (colon == std::string_view::npos || !is_http_token(name) || std::ranges::any_of(header, is_control_byte) ||
        header.find_first_not_of(' ', colon + 1) == std::string_view::npos || header.size() > longest_line) {
        throw InvalidInput("--header needs a name, a colon and a value on one line, such as 'xkey: {key}'");
    }
    std::ranges::transform(name, name.begin(), [](unsigned char byte) { return std::tolower(byte); });
    if (name == "content-length" || name == "transfer-encoding") {
        throw InvalidInput("--header cannot set " + name + ", since a purge has no body");
    }
    if (name == "host" && header.find('{') != std::string_view::npos) {
        throw InvalidInput("--header: an event may not choose the host");
    }
}

}  // namespace

RequestTemplate::RequestTemplate(Use use, std::string_view line, const std::vector<std::string>& headers) {
    const std::string flag = use == Use::keys ? "--request" : "--reset-request";
    read_line(line, flag);
    if (use == Use::resets && needs_an_event(target_)) {
        throw InvalidInput(flag + " may hold only {entity}, since a reset has no key or action");
    }
    for (const std::string& header : headers) {
        check_header(header);
        Text text = read_text(header, "--header");
        if (use == Use::keys || !needs_an_event(text)) headers_.push_back(std::move(text));
    }
    if (!fill({.entity = "e", .key = "k"}) && !fill({.entity = "e", .key = "/k"})) {
        throw InvalidInput(flag + ": the path must begin with / or {path}, hold no //, . or .., and be shorter than " +
                           std::to_string(longest_line) + " bytes");
    }
}

void RequestTemplate::read_line(std::string_view line, const std::string& flag) {
    const std::size_t blank = line.find(' ');
    method_ = line.substr(0, blank);
    const std::string_view url = line.substr(std::min(line.find_first_not_of(' ', blank), line.size()));
    if (!is_http_token(method_) || !(url.starts_with("http://") || url.starts_with("https://"))) {
        throw InvalidInput(flag + " needs a method and an http or https URL, such as 'PURGE http://edge/p/'");
    }
    if (!std::ranges::all_of(url, [](char byte) { return byte > ' ' && byte <= '~' && byte != '#'; })) {
        throw InvalidInput(flag + ": percent-encode the URL's blanks, # and characters beyond ASCII");
    }
    origin_ = url.substr(0, url.find_first_of("/?{", url.find("://") + 3));
    if (origin_.find('@') != std::string::npos) {
        throw InvalidInput(flag + ": credentials in the URL show in the process list; use --credentials-file");
    }
    const std::string_view target = url.substr(origin_.size());
    if (target.starts_with('{') && !target.starts_with("{path}")) {
        throw InvalidInput(flag + ": an event may not choose the host; put a / after it");
    }
    const bool lacks_path = target.empty() || target.starts_with('?');
    target_ = read_text((lacks_path ? "/" : "") + std::string(target), flag);
}

RequestTemplate::Text RequestTemplate::read_text(std::string_view text, const std::string& flag) {
    constexpr std::array<std::pair<std::string_view, Place>, 4> places{
        {{"{entity}", Place::entity}, {"{action}", Place::action}, {"{key}", Place::key}, {"{path}", Place::path}}};
    Text pieces;
    for (std::size_t brace = 0; (brace = text.find_first_of("{}")) != std::string_view::npos;) {
        const std::string_view rest = text.substr(brace);
        const auto* const found =
            std::ranges::find_if(places, [&](const auto& place) { return rest.starts_with(place.first); });
        if (found == places.end()) {
            throw InvalidInput(flag + ": braces are only for {entity}, {action}, {key} and {path}");
        }
        pieces.push_back({std::string(text.substr(0, brace)), found->second});
        text = rest.substr(found->first.size());
    }
    pieces.push_back({std::string(text)});
    return pieces;
}

bool RequestTemplate::needs_an_event(const Text& text) {
    return std::ranges::any_of(text, [](const Piece& piece) { return piece.place > Place::entity; });
}

bool RequestTemplate::names_the_key() const {
    const auto has_key = [](const Text& text) {
        return std::ranges::any_of(text, [](const Piece& piece) { return piece.place >= Place::key; });
    };
    return has_key(target_) || std::ranges::any_of(headers_, has_key);
}

std::optional<std::string> RequestTemplate::fill(const Text& text, const Event& event, bool in_address) {
    std::string filled;
    for (const auto& [literal, place] : text) {
        filled += literal;
        if (place == Place::none) continue;
        std::string_view value = event.key;
        if (place == Place::entity) value = event.entity;
        if (place == Place::action) value = to_string(event.action);
        if (value.empty()) return std::nullopt;
        if (place == Place::path) {
            filled += with_slashes_kept(value);
        } else if (in_address) {
            filled += percent_encoded(value);
        } else if (value.front() == ' ' || value.back() == ' ' || std::ranges::any_of(value, is_control_byte)) {
            return std::nullopt;  // A header cannot escape these, and a server trims the blanks.
        } else {
            filled += value;
        }
    }
    if (filled.size() > longest_line) return std::nullopt;
    return filled;
}

std::optional<HttpRequest> RequestTemplate::fill(const Event& event) const {
    const std::optional<std::string> target = fill(target_, event, true);
    if (!target || !is_plain_path(*target)) return std::nullopt;
    HttpRequest request{.method = method_, .url = origin_ + *target};
    // These methods are expected to say how long their body is.
    if (method_ == "POST" || method_ == "PUT" || method_ == "PATCH") request.body = "";
    for (const Text& text : headers_) {
        std::optional<std::string> header = fill(text, event, false);
        if (!header) return std::nullopt;
        request.headers.push_back(std::move(*header));
    }
    return request;
}

}  // namespace wipecast::cli
