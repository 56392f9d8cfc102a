#pragma once

#include <optional>
#include <string>

#include <wipecast/event.hpp>

namespace wipecast::cli {

/// One PUT to Kylin's cache controller.
struct KylinRoute {
    std::string path{};                 ///< Percent-encoded, to follow the server's URL.
    std::optional<std::string> body{};  ///< The key, if it is not in the path.
};

/// There is no route if the entity cannot travel in a path, since none takes it in the body; or if the key is empty,
/// since Spring refuses a request without its body.
[[nodiscard]] std::optional<KylinRoute> route_for(const Event& event);

[[nodiscard]] KylinRoute route_for_clearing_all();

}  // namespace wipecast::cli
