#pragma once

#include "tools/cli/listen/http_request.hpp"

namespace wipecast::cli {

/// What must be dropped from the proxy: one key, or a whole entity.
struct Purge {
    HttpRequest request{};
    HttpRequest reset{};  ///< The request that drops the whole entity, and so may stand for the other.

    [[nodiscard]] bool is_reset() const { return request == reset; }
    bool operator==(const Purge&) const = default;
};

}  // namespace wipecast::cli
