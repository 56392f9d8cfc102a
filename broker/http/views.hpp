#pragma once

#include "broker/console.hpp"
#include "broker/http/exchange.hpp"

namespace wipecast::http {

/// Answers a request to any route that only reads. Throws Refusal for an unknown path or the wrong method.
[[nodiscard]] Response view(const Request& request, const detail::Console& console);

}  // namespace wipecast::http
