#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace wipecast::detail {

/// One MessagePack value. The items of an array or map follow it in the list.
struct WireValue {
    enum class Kind : std::uint8_t { number, boolean, text, bytes, array, other };
    Kind kind = Kind::other;
    std::uint32_t end = 0;    ///< The index of the first value that is not part of this one.
    std::uint64_t value = 0;  ///< The number, the truth, or the length of the text, bytes or array.
    const char* data = nullptr;
    [[nodiscard]] std::string_view view() const { return {data, value}; }
};

/// Lists the values of a frame, pointing into it. False unless it is exactly one value of bounded depth and size.
[[nodiscard]] bool list_values(std::string_view frame, std::vector<WireValue>& values);

}  // namespace wipecast::detail
