#pragma once

#include "broker/http/exchange.hpp"
#include "broker/runtime/admin_api.hpp"

namespace wipecast::http {

/// Answers a request to any route that only reads. Throws Refusal for an unknown path or the wrong method.
[[nodiscard]] Response view(const Request& request, detail::AdminApi& admin);

}  // namespace wipecast::http
