#include "lib/text/text_file.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <system_error>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "lib/os/descriptor.hpp"
#include "lib/text/text_decoder.hpp"

namespace wipecast::detail {

std::string decode_file(const std::string& path) {
    constexpr std::size_t max_bytes = std::size_t{16} << 20;
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        const int cause = errno;
        throw InvalidInput(std::generic_category().message(cause),
                           cause == ENOENT ? Code::not_found : Code::invalid_input);
    }
    TextDecoder decoder;
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t size = -1; size != 0;) {
        size = ::read(file.number(), piece.data(), piece.size());
        if (size < 0 && errno != EINTR) throw InvalidInput(std::generic_category().message(errno));
        if (size >= 0) decoder.decode({piece.data(), static_cast<std::size_t>(size)}, size == 0, text);
        if (text.size() > max_bytes) throw InvalidInput("it is over " + format_size(max_bytes), Code::over_limit);
    }
    if (text.find('\0') != std::string::npos) {
        throw InvalidInput("it is binary data, or UTF-16 with no byte-order mark; save the file as UTF-8");
    }
    return text;
}

std::string clean_lines(std::string_view text) {
    std::string clean;
    while (!text.empty()) {
        std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        text.remove_prefix(line.size());
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
        while (line.ends_with(' ') || line.ends_with('\t') || line.ends_with("\xC2\xA0")) {
            line.remove_suffix(line.ends_with("\xC2\xA0") ? 2 : 1);
        }
        clean.append(line).push_back('\n');
    }
    return clean;
}

std::string read_text_file(const std::string& path) {
    try {
        return clean_lines(decode_file(path));
    } catch (const InvalidInput& error) {
        throw InvalidInput("cannot read " + printable(path) + ": " + error.what(), error.code());
    }
}

}  // namespace wipecast::detail
