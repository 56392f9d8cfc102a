#include "tools/cli/listen/http_target.hpp"

#include <curl/curl.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <optional>
#include <sstream>

#include <wipecast/error.hpp>

#include "lib/text/text_file.hpp"
#include "tools/cli/output/console.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t longest_credentials = 4096;
constexpr const char* credentials_variable = "WIPECAST_FORWARD_CREDENTIALS";

std::optional<std::string> url_part(CURLU* url, CURLUPart part, unsigned flags = 0) {
    char* text = nullptr;
    if (curl_url_get(url, part, &text, flags) != CURLUE_OK) return std::nullopt;
    const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
    return text;
}

std::string checked_credentials(std::string text, const std::string& source) {
    while (text.ends_with('\n') || text.ends_with('\r')) text.pop_back();
    const bool has_control = std::ranges::any_of(text, [](unsigned char c) { return std::iscntrl(c) != 0; });
    if (has_control || text.find(':') == std::string::npos || text.size() > longest_credentials) {
        throw InvalidInput(source + " must hold USER:PASSWORD on one line, of at most " +
                           std::to_string(longest_credentials) + " bytes");
    }
    return text;
}

std::string credentials_in_file(const std::string& path) {
    std::string text;
    try {
        text = detail::decode_file(path);
    } catch (const InvalidInput& error) {
        throw InvalidInput(std::string("--credentials-file cannot be read: ") + error.what(), error.code());
    }
    // Blank lines go, but blanks on the line itself may be part of the password.
    std::string lines;
    std::ranges::replace(text, '\r', '\n');
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) {
        if (line.find_first_not_of(" \t") != std::string::npos) lines += line + '\n';
    }
    std::string credentials = checked_credentials(lines, "--credentials-file");
    if (credentials.starts_with(' ') || detail::clean_lines(lines) != lines) {
        report_warning("the line in --credentials-file begins or ends with a blank, which is sent as part of it");
    }
    return credentials;
}

/// Removes the credentials from the URL, and returns them.
std::string take_credentials(CURLU* url) {
    const bool has_any = url_part(url, CURLUPART_USER) || url_part(url, CURLUPART_PASSWORD);
    if (!has_any) return "";
    const std::string text = url_part(url, CURLUPART_USER, CURLU_URLDECODE).value_or("") + ":" +
                             url_part(url, CURLUPART_PASSWORD, CURLU_URLDECODE).value_or("");
    curl_url_set(url, CURLUPART_USER, nullptr, 0);
    curl_url_set(url, CURLUPART_PASSWORD, nullptr, 0);
    report_warning("credentials in the URL show in the process list; use --credentials-file");
    return checked_credentials(text, "the URL");
}

}  // namespace

HttpTarget read_http_target(const std::string& url, const std::string& credentials_file) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
    const std::string example = "; give one such as http://127.0.0.1:7070/kylin/api";
    if (const CURLUcode code = curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0); code != CURLUE_OK) {
        throw InvalidInput("the URL cannot be read (" + std::string(curl_url_strerror(code)) + ")" + example);
    }
    const auto scheme = url_part(parts.get(), CURLUPART_SCHEME);
    if (scheme != "http" && scheme != "https") throw InvalidInput("the URL is neither http nor https" + example);
    // An @ in the path is most likely the end of a password that holds a slash.
    if (url.find_first_of("?#") != std::string::npos ||
        url_part(parts.get(), CURLUPART_PATH).value_or("").find('@') != std::string::npos) {
        throw InvalidInput("the URL may have no query, no fragment and no @ in its path" + example);
    }

    HttpTarget target{.credentials = take_credentials(parts.get())};
    target.url = url_part(parts.get(), CURLUPART_URL).value_or("");
    while (target.url.ends_with('/')) target.url.pop_back();
    if (!credentials_file.empty() || target.credentials.empty())
        target.credentials = read_credentials(credentials_file);
    return target;
}

std::string read_credentials(const std::string& credentials_file) {
    if (!credentials_file.empty()) return credentials_in_file(credentials_file);
    const char* const variable = std::getenv(credentials_variable);
    return variable == nullptr || *variable == '\0' ? "" : checked_credentials(variable, credentials_variable);
}

void check_http_origin(const std::string& origin, const std::string& flag) {
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
    if (const CURLUcode code = curl_url_set(parts.get(), CURLUPART_URL, origin.c_str(), 0); code != CURLUE_OK) {
        throw InvalidInput(flag + ": the URL's host cannot be read (" + curl_url_strerror(code) + ")");
    }
}

}  // namespace wipecast::cli
