#include "tools/cli/input/text_reader.hpp"

#include "tools/cli/input/bad_line.hpp"

#include <wipecast/text.hpp>

#include <cctype>

namespace wipecast::cli {

bool TextReader::refill() {
    text_.erase(0, std::exchange(next_, 0));
    return decoder_.decode_more(text_, line_);
}

void TextReader::skip_wrapping() {
    while (peek(0) == 0xEF && peek(1) == 0xBB && peek(2) == 0xBF) next_ += 3;
    std::size_t size = 0;
    while (size < 3 && peek(size) == '`') ++size;
    if (size < 3) return;
    constexpr std::size_t longest_fence = 16;
    while (size < longest_fence && std::isalpha(peek(size)) != 0) ++size;
    if (peek(size) != '\r' && peek(size) != '\n' && peek(size) != end) return;
    for (; size > 0; --size) take();
}

std::size_t TextReader::skip_blank_lines() {
    for (;;) {
        skip_wrapping();
        std::size_t indent = 0;
        while (indent < max_record_bytes && (peek(indent) == ' ' || peek(indent) == '\t')) ++indent;
        if (peek(indent) != '\r' && peek(indent) != '\n') return indent;
        for (std::size_t taken = 0; taken <= indent; ++taken) take();
    }
}

bool TextReader::read_line(std::string& line) {
    line.clear();
    while (peek() != end) {
        line += take();
        if (line.back() == '\n' || line.back() == '\r') return true;
        if (line.size() > max_record_bytes) {
            reject_line(line_, "the line is longer than " + format_size(max_record_bytes) + "; put one event on each");
        }
    }
    if (line.empty()) return false;
    line += '\n';
    return true;
}

}  // namespace wipecast::cli
