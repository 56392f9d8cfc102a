#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "broker/http/exchange.hpp"

// The text in a request's target. Both functions throw InvalidInput for a broken escape.
namespace wipecast::http {

[[nodiscard]] std::string percent_decoded(std::string_view text);

enum class Plus : std::uint8_t { itself, space };

/// The names and values of the query, in order.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> parameters_of(const Request& request, Plus plus);

}  // namespace wipecast::http
