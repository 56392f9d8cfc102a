#include "tools/cli/input/bad_line.hpp"

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

namespace wipecast::cli {

void reject_line(std::uint64_t line, const std::string& cause) {
    throw InvalidInput("line " + std::to_string(line) + ": " + cause);
}

std::string excerpt(std::string_view value) {
    if (value.size() <= max_excerpt_bytes) return '"' + printable(value) + '"';
    const auto continues_character = [](char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; };
    std::size_t size = max_excerpt_bytes;
    while (size > max_excerpt_bytes - 3 && continues_character(value[size])) --size;
    return '"' + printable(value.substr(0, size)) + "...\"";
}

}  // namespace wipecast::cli
