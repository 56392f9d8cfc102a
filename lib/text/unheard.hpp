#pragma once

#include <string>

#include <wipecast/status.hpp>

namespace wipecast::detail {

/// Says that nobody listens to the entity, with the nearest name that somebody does listen to. Empty if a node may.
[[nodiscard]] std::string unheard_warning(const std::string& entity, const Status& status);

}  // namespace wipecast::detail
