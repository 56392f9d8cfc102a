#pragma once

#include <optional>

#include "broker/http/exchange.hpp"
#include "broker/runtime/admin_api.hpp"

namespace wipecast::http {

/// Why the broker accepts no announcement now; nothing if it is ready.
[[nodiscard]] std::optional<Error> trouble_of(detail::AdminApi& admin);

/// Answers a request to any route that only reads. Throws Refusal for an unknown path or the wrong method.
[[nodiscard]] Response view(const Request& request, detail::AdminApi& admin);

}  // namespace wipecast::http
