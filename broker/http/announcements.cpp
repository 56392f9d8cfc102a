#include "broker/http/announcements.hpp"

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "broker/http/json.hpp"
#include "broker/http/query.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::http {

namespace {

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
        parts.push_back(text.substr(0, end));
    }
    parts.push_back(text);
    return parts;
}

void read_query(const Request& request, Announcement& announcement) {
    for (const auto& [name, value] : parameters_of(request, Plus::itself)) {
        if (name == "wait" && (value == "accepted" || value == "settled")) {
            announcement.until_settled = value == "settled";
        } else if (name == "timeout") {
            announcement.timeout = parse_duration(value);
            if (announcement.timeout.count() <= 0 || announcement.timeout > std::chrono::minutes(5)) {
                throw InvalidInput("the timeout must be from 1ms to 5m");
            }
        } else {
            throw InvalidInput("unknown parameter " + detail::quote(value.empty() ? name : name + '=' + value) +
                               "; use wait=accepted, wait=settled or timeout=DURATION");
        }
    }
}

void expect_method(const Request& request, const std::string& method) {
    if (request.method != method) throw Refusal(405, Code::usage, "this route takes " + method, {{"Allow", method}});
}

/// `route` is what follows "/cache/".
detail::Submission read_kylin_route(std::string_view route, const std::string& body) {
    std::vector<std::string_view> parts = split(route, '/');
    if (parts.size() == 4 && parts.front() == "announce") parts.erase(parts.begin());
    if (parts.size() != 2 && parts.size() != 3) {
        throw Refusal(404, Code::not_found,
                      "use /cache/{entity}/{key}/{action} with a / in the key written as %2F, "
                      "or /cache/{entity}/{action} with the key as the body");
    }
    detail::Submission events;
    events.add(percent_decoded(parts.front()), static_cast<std::uint8_t>(parse_action(percent_decoded(parts.back()))),
               parts.size() == 3 ? percent_decoded(parts[1]) : body);
    return events;
}

Response answer_to_sync(const HeldReceipt& held, std::chrono::milliseconds timeout,
                        const std::optional<Error>& trouble) {
    const Receipt& receipt = *held.receipt;
    if (receipt.settled()) return {.body = json::of_sync(held)};
    if (receipt.state != Receipt::State::queued) {
        return {.status = receipt.state == Receipt::State::refused ? 400U : 503U,
                .body = json::of_unsettled_sync(receipt.state, Error(receipt.reason, receipt.code))};
    }
    const std::string cause =
        trouble ? trouble->what() : "a source has yet to vouch, or a node to catch up or lose its lease";
    const Error error("not settled within " + format_duration(timeout) + ": " + cause,
                      trouble ? trouble->code() : Code::timed_out);
    return {.status = 504, .body = json::of_unsettled_sync(receipt.state, error)};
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
    } else if (path == "/v1/sync") {
        expect_method(request, "POST");
        announcement.entities = json::parse_sync(request.body);
        announcement.is_sync = announcement.until_settled = true;
    } else {
        return std::nullopt;
    }
    announcement.count = announcement.events.events();
    read_query(request, announcement);
    if (announcement.is_sync && !announcement.until_settled) {
        throw InvalidInput("a sync always waits until it has settled; leave out wait=accepted");
    }
    return announcement;
}

Response answer_to(const Announcement& announcement, const HeldReceipt& held, const std::optional<Error>& trouble) {
    if (announcement.is_sync) return answer_to_sync(held, announcement.timeout, trouble);
    const Receipt& receipt = *held.receipt;
    const std::size_t events = announcement.count;
    if (announcement.until_settled ? receipt.settled() : receipt.accepted()) {
        return {.body = json::of_receipt(events, held)};
    }
    if (receipt.state == Receipt::State::closed) {
        const Error error(receipt.reason, receipt.code == Code::none ? Code::closed : receipt.code);
        return {.status = 503, .body = json::of_receipt(events, held, error)};
    }
    const std::string within = " within " + format_duration(announcement.timeout);
    std::string message = receipt.accepted() ? "not settled" + within + "; it was accepted, and delivery goes on"
                                             : "not accepted" + within + ", but it may yet be";
    if (trouble) message += std::string(": ") + trouble->what();
    const Error error(message, trouble ? trouble->code() : Code::timed_out);
    return {.status = 504, .body = json::of_receipt(events, held, error)};
}

}  // namespace wipecast::http
