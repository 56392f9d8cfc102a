#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wipecast::detail {

/// Such as "1,000".
[[nodiscard]] inline std::string grouped(std::uint64_t number) {
    std::string text = std::to_string(number);
    for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, 1, ',');
    return text;
}

/// Such as "1 event" or "1,000 events".
[[nodiscard]] inline std::string counted(std::uint64_t number, std::string_view noun) {
    return grouped(number) + " " + std::string(noun) + (number == 1 ? "" : "s");
}

}  // namespace wipecast::detail
