#include "tools/cli/input/text_reader.hpp"

#include <cctype>

#include <wipecast/text.hpp>

#include "tools/cli/input/record.hpp"

namespace wipecast::cli {

bool TextReader::refill() {
    text_.erase(0, std::exchange(next_, 0));
    for (const std::size_t size = text_.size(); text_.size() == size;) {
        if (undecodable_) {
            while (next_ < size) take();  // This counts the lines up to the fault.
            reject_line(line_, undecodable_->what(), undecodable_->code());
        }
        if (ended_) return false;
        const std::size_t count = source_(piece_);
        ended_ = count == 0;
        try {
            decoder_.decode({piece_.data(), count}, ended_, text_);
        } catch (const InvalidInput& error) {
            undecodable_ = error;
        }
    }
    return true;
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

bool TextReader::read_line(Line& line) {
    line.number = line_;
    line.text.clear();
    while (peek() != end) {
        line.text += take();
        if (line.text.back() == '\n' || line.text.back() == '\r') return true;
        if (line.text.size() > max_record_bytes) {
            reject_line(line_, "the line is longer than " + format_size(max_record_bytes) + "; put one event on each",
                        Code::over_limit);
        }
    }
    if (line.text.empty()) return false;
    line.text += '\n';
    return true;
}

}  // namespace wipecast::cli
