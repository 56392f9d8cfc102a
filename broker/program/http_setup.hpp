#pragma once

#include <optional>

#include "broker/http/guard.hpp"
#include "broker/program/settings.hpp"
#include "lib/net/endpoint.hpp"

namespace wipecast::detail {

struct HttpSetup {
    Endpoint address{};
    http::Access access{};
};

/// Nothing if HTTP is off. It reads the token file. Throws InvalidInput.
[[nodiscard]] std::optional<HttpSetup> http_setup_of(const Config& config);

}  // namespace wipecast::detail
