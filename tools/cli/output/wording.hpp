#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/status.hpp>

#include "lib/text/counting.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::cli {

using detail::counted;
using detail::grouped;
using detail::quote;

/// Such as "a, b, c and 7 more", where `total` is the length of the list that `names` begins.
[[nodiscard]] std::string joined(const std::vector<std::string>& names, std::size_t most = SIZE_MAX,
                                 std::uint64_t total = 0);

/// Such as "2024-05-17 14:03:22", in the user's time zone.
[[nodiscard]] std::string local_time(WallTime time);

}  // namespace wipecast::cli
