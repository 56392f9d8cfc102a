#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

/// What to tell someone whose entity looks like a pattern of a shell, Redis, NATS or MQTT. It is a valid name too.
[[nodiscard]] inline std::optional<std::string> pattern_warning(std::string_view entity) {
    const bool has_star = entity.find('*') != std::string_view::npos;
    if (!has_star && entity != ">" && entity != "#" && !entity.ends_with(".>") && !entity.ends_with("/#")) return {};
    return std::string(1, has_star ? '*' : entity.back()) + " is no pattern, so " + quote(entity) +
           " matches only an entity of that very name; name each entity, or none for all";
}

}  // namespace wipecast::detail
