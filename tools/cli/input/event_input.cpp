#include "tools/cli/input/event_input.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cctype>
#include <cerrno>
#include <string_view>
#include <system_error>
#include <utility>

#include <wipecast/error.hpp>

#include "tools/cli/input/formats.hpp"
#include "tools/cli/input/record.hpp"

namespace wipecast::cli {
namespace {

/// Without this, a file that is not text would be refused as a bad row, with no word of the remedy.
void reject_binary(TextReader& text) {
    constexpr std::array<std::pair<std::string_view, const char*>, 4> signatures{{
        {"PK\x03\x04", "this is a workbook (.xlsx, .ods) or a zip archive; save the sheet as CSV"},
        {"\xD0\xCF\x11\xE0", "this is a workbook (.xls); save the sheet as CSV"},
        {"\x1F\x8B", "this is compressed with gzip; unpack it first"},
        {"\x28\xB5\x2F\xFD", "this is compressed with zstd; unpack it first"},
    }};
    constexpr std::size_t longest_signature = 4;
    std::string start;
    while (start.size() < longest_signature && text.peek(start.size()) != TextReader::end) {
        start += static_cast<char>(text.peek(start.size()));
    }
    for (const auto& [signature, remedy] : signatures) {
        if (start.starts_with(signature)) reject_line(1, remedy);
    }
    if (start.find('\0') != std::string::npos) {
        reject_line(1, "this is binary data, or UTF-16 with no byte-order mark; save the file as UTF-8");
    }
}

bool begins_json(TextReader& text) {
    const std::size_t indent = text.skip_blank_lines();
    if (text.peek(indent) == '{') return true;
    // A title such as "[Draft] Monday" is no array of objects.
    return text.peek(indent) == '[' && std::isalnum(text.peek(indent + 1)) == 0;
}

}  // namespace

ByteSource descriptor_source(int descriptor) {
    return [descriptor](std::span<char> into) {
        for (;;) {
            const ssize_t count = ::read(descriptor, into.data(), into.size());
            if (count >= 0) return static_cast<std::size_t>(count);
            if (errno == EAGAIN) {  // Whoever shares the descriptor made it non-blocking.
                pollfd readable{.fd = descriptor, .events = POLLIN, .revents = 0};
                if (::poll(&readable, 1, -1) >= 0) continue;
            }
            const int cause = errno;
            if (cause != EINTR) throw InvalidInput("cannot be read: " + std::generic_category().message(cause));
        }
    };
}

void parse_events(ByteSource source, const InputSink& sink) {
    TextReader text(std::move(source));
    reject_binary(text);
    if (begins_json(text)) {
        parse_json_events(text, sink);
    } else {
        parse_table_events(text, sink);
    }
}

}  // namespace wipecast::cli
