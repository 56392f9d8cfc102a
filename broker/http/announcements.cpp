#include "broker/http/announcements.hpp"

#include <charconv>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "broker/http/json.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

std::string percent_decoded(std::string_view text) {
    std::string decoded;
    for (std::size_t index = 0; index < text.size(); ++index) {
        if (text[index] != '%') {
            decoded += text[index];
            continue;
        }
        const std::string_view digits = text.substr(index + 1, 2);
        std::uint8_t byte = 0;
        if (digits.size() != 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end()) {
            throw InvalidInput("a % in the address is not followed by two hex digits; write % itself as %25");
        }
        decoded += static_cast<char>(byte);
        index += 2;
    }
    return decoded;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
        parts.push_back(text.substr(0, end));
    }
    parts.push_back(text);
    return parts;
}

void read_query(const Request& request, Announcement& announcement) {
    const std::size_t mark = request.target.find('?');
    if (mark == std::string::npos) return;
    for (const std::string_view pair : split(std::string_view(request.target).substr(mark + 1), '&')) {
        const std::string_view name = pair.substr(0, pair.find('='));
        const std::string value = percent_decoded(pair.substr(std::min(name.size() + 1, pair.size())));
        if (name == "wait" && (value == "accepted" || value == "settled")) {
            announcement.until_settled = value == "settled";
        } else if (name == "timeout") {
            announcement.timeout = parse_duration(value);
            if (announcement.timeout.count() <= 0 || announcement.timeout > std::chrono::minutes(5)) {
                throw InvalidInput("the timeout must be from 1ms to 5m");
            }
        } else if (!pair.empty()) {
            throw InvalidInput("unknown parameter " + detail::quote(pair) +
                               "; use wait=accepted, wait=settled or timeout=DURATION");
        }
    }
}

void expect_method(const Request& request, const std::string& method) {
    if (request.method != method) throw Refusal(405, "this route takes " + method, {{"Allow", method}});
}

/// `route` is what follows "/cache/".
detail::Submission read_kylin_route(std::string_view route, const std::string& body) {
    std::vector<std::string_view> parts = split(route, '/');
    if (parts.size() == 4 && parts.front() == "announce") parts.erase(parts.begin());
    if (parts.size() != 2 && parts.size() != 3) {
        throw Refusal(404,
                      "use /cache/{entity}/{key}/{action} with a / in the key written as %2F, "
                      "or /cache/{entity}/{action} with the key as the body");
    }
    detail::Submission events;
    events.add(percent_decoded(parts.front()), static_cast<std::uint8_t>(parse_action(percent_decoded(parts.back()))),
               parts.size() == 3 ? percent_decoded(parts[1]) : body);
    return events;
}

}  // namespace

std::optional<Announcement> read_announcement(const Request& request) {
    const std::string whole_path = request.path();
    std::string_view path = whole_path;
    Announcement announcement;
    if (path.starts_with("/kylin/api/cache/")) path.remove_prefix(std::string_view("/kylin/api").size());
    if (path == "/cache/announce/config" || path == "/cache/migration") {
        // Kylin clears every cache for the first. For the second it drops a cube and all that it rests on.
        expect_method(request, "POST");
        announcement.events.add("all", static_cast<std::uint8_t>(Action::update), "all");
    } else if (path.starts_with("/cache/")) {
        expect_method(request, "PUT");
        announcement.events = read_kylin_route(path.substr(std::string_view("/cache/").size()), request.body);
    } else if (path == "/v1/events") {
        expect_method(request, "POST");
        announcement.events = json::parse_events(request.body);
    } else {
        return std::nullopt;
    }
    announcement.count = announcement.events.events();
    read_query(request, announcement);
    return announcement;
}

Response answer_to(const Announcement& announcement, const HeldReceipt& held, const std::string& trouble) {
    const Receipt& receipt = *held.receipt;
    const std::size_t events = announcement.count;
    if (announcement.until_settled ? receipt.settled() : receipt.accepted()) {
        return {.body = json::of_receipt(events, held, "")};
    }
    if (receipt.state == Receipt::State::closed) {
        return {.status = 503, .body = json::of_receipt(events, held, receipt.reason)};
    }
    const std::string within = " within " + format_duration(announcement.timeout);
    const std::string error =
        receipt.accepted() ? "not settled" + within + "; it was accepted, and delivery goes on"
                           : "not accepted" + within + ", but it may yet be" + (trouble.empty() ? "" : ": " + trouble);
    return {.status = 504, .body = json::of_receipt(events, held, error)};
}

}  // namespace wipecast::http
