#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <wipecast/status.hpp>

namespace wipecast::cli {

/// Makes the text printable, too.
[[nodiscard]] std::string in_quotes(std::string_view text);

/// Such as "1,000".
[[nodiscard]] std::string grouped(std::uint64_t number);

/// Such as "1 event" or "1,000 events".
[[nodiscard]] std::string counted(std::uint64_t number, std::string_view noun);

/// Such as "a, b, c and 7 more", where `total` is the length of the list that `names` begins.
[[nodiscard]] std::string joined(const std::vector<std::string>& names, std::size_t most = SIZE_MAX,
                                 std::uint64_t total = 0);

/// Such as "2024-05-17 14:03:22", in the user's time zone.
[[nodiscard]] std::string local_time(WallTime time);

/// Such as "2024-05-17T12:03:22.120Z".
[[nodiscard]] std::string utc_time(WallTime time);

}  // namespace wipecast::cli
