#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/event.hpp>

#include "tools/cli/listen/http_request.hpp"

namespace wipecast::cli {

/// A request with places for an event's text, which can never change its host, leave its path or add a header.
class RequestTemplate {
public:
    /// A reset has only an entity, so its request goes without the headers that need more.
    enum class Use : std::uint8_t { keys, resets };

    /// `line` is "METHOD URL", and each header "Name: value".
    /// Errors: InvalidInput, which repeats no URL or header, since they may hold a secret.
    RequestTemplate(Use use, std::string_view line, const std::vector<std::string>& headers);

    [[nodiscard]] const std::string& method() const { return method_; }
    /// Such as "http://edge:6081".
    [[nodiscard]] const std::string& origin() const { return origin_; }
    [[nodiscard]] bool names_the_key() const;

    /// Nothing if a server might take the event's text for something else.
    [[nodiscard]] std::optional<HttpRequest> fill(const Event& event) const;

private:
    enum class Place : std::uint8_t { none, entity, action, key, path };
    /// Literal text, and the place that follows it.
    struct Piece {
        std::string text{};
        Place place = Place::none;
    };
    using Text = std::vector<Piece>;

    [[nodiscard]] static Text read_text(std::string_view text, const std::string& flag);
    [[nodiscard]] static bool needs_an_event(const Text& text);
    [[nodiscard]] static std::optional<std::string> fill(const Text& text, const Event& event, bool in_address);
    void read_line(std::string_view line, const std::string& flag);

    std::string method_;
    std::string origin_;
    Text target_;
    std::vector<Text> headers_;
};

}  // namespace wipecast::cli
