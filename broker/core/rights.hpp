#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::detail {

/// What the holder of a key may do.
struct Rights {
    std::string name{};
    bool may_listen = true;  ///< False for a key that was revoked while its connection was open.
    bool may_announce = true;
    bool may_query = true;
    std::vector<std::string> entities{};  ///< Sorted. If there are any, it may announce only these.

    [[nodiscard]] bool covers(std::string_view entity) const {
        return may_announce && (entities.empty() || std::ranges::binary_search(entities, entity));
    }
};

}  // namespace wipecast::detail
