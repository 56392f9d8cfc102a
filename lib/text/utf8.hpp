#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace wipecast::detail {

/// Whether every byte is from 1 to 127. Nearly all keys are, and this tests eight bytes at a time.
inline bool is_plain_ascii(std::string_view text) {
    constexpr std::uint64_t ones = 0x0101010101010101;
    std::uint64_t high_bits = 0;
    if (text.size() < sizeof ones) {
        for (const char byte : text) high_bits |= static_cast<std::uint8_t>(byte - 1) | static_cast<std::uint8_t>(byte);
        return (high_bits & 0x80U) == 0;
    }
    const auto take = [&](std::size_t offset) {
        std::uint64_t word = 0;
        std::memcpy(&word, text.data() + offset, sizeof word);
        high_bits |= word | (word - ones);  // Subtracting sets the high bit of a zero byte.
    };
    const std::size_t last = text.size() - sizeof ones;
    for (std::size_t offset = 0; offset < last; offset += sizeof ones) take(offset);
    take(last);
    return (high_bits & (ones << 7U)) == 0;
}

[[nodiscard]] bool is_utf8(std::string_view text);

/// One character; or, if `valid` is false, one byte that begins none.
struct Character {
    char32_t code = 0;
    std::size_t bytes = 1;
    bool valid = false;
    [[nodiscard]] bool is_control() const { return code < 0x20 || (code >= 0x7F && code < 0xA0); }
};

/// `text` must not be empty.
[[nodiscard]] Character first_character(std::string_view text);

/// Valid UTF-8 of at most `max_bytes`, from any bytes: what must be done to free text before it travels.
[[nodiscard]] std::string fit_text(std::string_view text, std::size_t max_bytes);

/// A user's text as it stands in our messages: in double quotes, printable, and cut after `longest` bytes.
[[nodiscard]] std::string quote(std::string_view text, std::size_t longest = 200);

[[nodiscard]] bool equal_ignoring_case(std::string_view left, std::string_view right);

}  // namespace wipecast::detail
