#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

namespace wipecast::cli {

struct HttpRequest {
    std::string method{};
    std::string url{};                   ///< It is sent as it stands, so whatever needs escaping has been escaped.
    std::vector<std::string> headers{};  ///< Each is "Name: value".
    std::optional<std::string> body{};   ///< It holds no NUL.

    auto operator<=>(const HttpRequest&) const = default;
};

}  // namespace wipecast::cli
