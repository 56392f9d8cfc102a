#include "tools/cli/input/text_reader.hpp"

#include "tools/cli/input/bad_line.hpp"

#include <wipecast/text.hpp>

namespace wipecast::cli {

bool TextReader::refill() {
    text_.erase(0, std::exchange(next_, 0));
    return decoder_.decode_more(text_, line_);
}

void TextReader::skip_byte_order_marks() {
    while (peek(0) == 0xEF && peek(1) == 0xBB && peek(2) == 0xBF) next_ += 3;
}

std::size_t TextReader::skip_blank_lines() {
    for (;;) {
        skip_byte_order_marks();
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
