#pragma once

// Messages as lines of a trace.

#include <string>
#include <string_view>

#include "lib/wire/messages.hpp"

namespace wipecast::sim {

[[nodiscard]] std::string describe(const detail::NodeMessage& message);
[[nodiscard]] std::string describe_broker_frame(std::string_view frame);

}  // namespace wipecast::sim
