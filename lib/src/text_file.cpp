#include "lib/src/text_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <iterator>
#include <system_error>

#include <utf8.h>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/src/descriptor.hpp"

namespace wipecast::detail {

namespace {

constexpr std::size_t max_text_file_bytes = std::size_t{16} << 20;

std::string from_utf16(std::string_view bytes, std::size_t high_byte) {
    if (bytes.size() % 2 != 0) throw InvalidInput("it is UTF-16 that ends in half a character");
    std::u16string units;
    for (; !bytes.empty(); bytes.remove_prefix(2)) {
        units.push_back(static_cast<char16_t>((static_cast<unsigned char>(bytes[high_byte]) << 8U) |
                                              static_cast<unsigned char>(bytes[1 - high_byte])));
    }
    std::string text;
    try {
        utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
    } catch (const utf8::exception&) {
        throw InvalidInput("it is not valid UTF-16");
    }
    return text;
}

std::string decoded(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[1] == '\0')) return from_utf16(bytes, 1);
    if (bytes.starts_with("\xFE\xFF") || bytes.starts_with('\0')) return from_utf16(bytes, 0);
    return std::string(bytes);
}

}  // namespace

std::string clean_text(std::string_view bytes) {
    const std::string whole = decoded(bytes);
    std::string_view rest = whole;
    if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
    std::string text;
    while (!rest.empty()) {
        std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
        rest.remove_prefix(line.size());
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
        while (line.ends_with(' ') || line.ends_with('\t') || line.ends_with("\xC2\xA0")) {
            line.remove_suffix(line.ends_with("\xC2\xA0") ? 2 : 1);
        }
        text.append(line).push_back('\n');
    }
    return text;
}

std::string read_text_file(const std::string& path) {
    try {
        const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
        std::string bytes;
        std::array<char, 4096> piece{};
        while (true) {
            const ssize_t size = file ? ::read(file.number(), piece.data(), piece.size()) : -1;
            if (size == 0) return clean_text(bytes);
            if (size < 0 && (!file || errno != EINTR)) throw InvalidInput(std::generic_category().message(errno));
            if (size > 0) bytes.append(piece.data(), size);
            if (bytes.size() > max_text_file_bytes)
                throw InvalidInput("it is over " + format_size(max_text_file_bytes));
        }
    } catch (const InvalidInput& error) {
        throw InvalidInput("cannot read " + printable(path) + ": " + error.what());
    }
}

}  // namespace wipecast::detail
