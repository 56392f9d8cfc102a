#include <wipecast/text.hpp>

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast {
namespace {

struct Unit {
    std::string_view name;
    double factor;
};

constexpr std::array<Unit, 5> time_units{{{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}}};
constexpr std::array<Unit, 4> binary_units{{{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}}};
constexpr std::array<Unit, 4> decimal_units{{{"", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}}};

std::string_view without_blanks(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units, double largest) {
    text = without_blanks(text);
    if (text.empty() || text.front() < '0' || text.front() > '9') return std::nullopt;
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    if (error != std::errc{}) return std::nullopt;
    const std::string_view name = without_blanks({end, text.end()});
    for (const Unit& unit : units) {
        if (detail::equal_ignoring_case(name, unit.name) && number * unit.factor <= largest) {
            return std::round(number * unit.factor);
        }
    }
    return std::nullopt;
}

/// Gives `value` in the largest unit that fits, with one decimal while that is worth showing.
std::string format_quantity(double value, std::span<const Unit> units) {
    Unit best = units.front();
    for (const Unit& unit : units) {
        if (value >= unit.factor) best = unit;
    }
    const double number = std::max(value, 0.0) / best.factor;
    const long long tenths = number < 10 ? std::llround(number * 10) : std::llround(number) * 10;
    std::string text = std::to_string(tenths / 10);
    if (tenths % 10 != 0) text += '.' + std::to_string(tenths % 10);
    return text.append(best.name);
}

bool moves_text(char32_t code) {
    return code == 0x061C || code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

std::string escape_of(const detail::Character& character) {
    if (character.code == '\n') return "\\n";
    if (character.code == '\r') return "\\r";
    if (character.code == '\t') return "\\t";
    const bool one_byte = character.bytes == 1;
    std::string escape = one_byte ? "\\x" : "\\u";
    for (int shift = one_byte ? 4 : 12; shift >= 0; shift -= 4) {
        escape += std::string_view("0123456789abcdef")[(character.code >> shift) & 0xFU];
    }
    return escape;
}

}  // namespace

std::chrono::milliseconds parse_duration(std::string_view text) {
    constexpr double century = 36500 * 86400e3;
    const std::optional<double> value = parse_quantity(text, time_units, century);
    if (!value) {
        throw InvalidInput(detail::quote(text) + " is not a duration; give a number and a unit, as in 250ms, 3s or 5m");
    }
    return std::chrono::milliseconds(static_cast<std::int64_t>(*value));
}

std::uint64_t parse_size(std::string_view text) {
    constexpr double largest = 0x1p53;
    std::optional<double> value = parse_quantity(text, binary_units, largest);
    if (!value) value = parse_quantity(text, decimal_units, largest);
    if (!value) {
        throw InvalidInput(detail::quote(text) + " is not a size; give a number and a unit, as in 512KiB or 64MiB");
    }
    return static_cast<std::uint64_t>(*value);
}

std::string format_duration(std::chrono::nanoseconds duration) {
    return format_quantity(std::chrono::duration<double, std::milli>(duration).count(), time_units);
}

std::string format_size(std::uint64_t bytes) { return format_quantity(static_cast<double>(bytes), binary_units); }

std::string printable(std::string_view text) {
    std::string shown;
    shown.reserve(text.size());
    while (!text.empty()) {
        const detail::Character character = detail::first_character(text);
        if (!character.valid || character.is_control() || moves_text(character.code)) {
            shown += escape_of(character);
        } else {
            shown += text.substr(0, character.bytes);
        }
        text.remove_prefix(character.bytes);
    }
    return shown;
}

std::string_view version() { return WIPECAST_VERSION; }

}  // namespace wipecast
