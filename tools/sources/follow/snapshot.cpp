#include "tools/sources/follow/snapshot.hpp"

#include <algorithm>
#include <charconv>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::sources {

Snapshot::Snapshot(std::string_view text) {
    std::string_view rest = text;
    const auto take = [&](char separator) {
        const std::string_view digits = rest.substr(0, rest.find(separator));
        std::uint64_t number = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
        if (error != std::errc{} || end != digits.end() || (separator == ':' && digits.size() == rest.size())) {
            throw InvalidInput("the database gave " + detail::quote(text) + " for a snapshot");
        }
        rest.remove_prefix(std::min(digits.size() + 1, rest.size()));
        return number;
    };
    xmin_ = take(':');
    xmax_ = take(':');
    while (!rest.empty()) running_.push_back(static_cast<std::uint32_t>(take(',')));
    std::ranges::sort(running_);
}

bool Snapshot::shows(std::uint32_t xid) const {
    // PostgreSQL keeps all live ids within 2^31 of each other, so the difference has the right sign across a wrap.
    const bool is_before_xmax = static_cast<std::int32_t>(xid - static_cast<std::uint32_t>(xmax_)) < 0;
    return is_before_xmax && !std::ranges::binary_search(running_, xid);
}

}  // namespace wipecast::sources
