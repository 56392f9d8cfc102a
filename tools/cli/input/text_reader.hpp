#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <wipecast/error.hpp>

#include "lib/text/text_decoder.hpp"
#include "tools/cli/input/event_input.hpp"

namespace wipecast::cli {

struct Line {
    std::string text{};
    std::uint64_t number = 0;
};

/// Decoded text with line numbers. LF, CRLF and CR each end a line.
/// It never waits for a byte that was not asked for.
class TextReader {
public:
    static constexpr int end = -1;

    explicit TextReader(ByteSource source) : source_(std::move(source)) {}

    /// The line of the next byte, from 1.
    [[nodiscard]] std::uint64_t line() const { return line_; }

    /// The byte that lies `ahead` of the next one, or `end`.
    [[nodiscard]] int peek(std::size_t ahead = 0) {
        while (next_ + ahead >= text_.size()) {
            if (!refill()) return end;
        }
        return static_cast<unsigned char>(text_[next_ + ahead]);
    }

    /// Consumes the next byte, which `peek` must have shown.
    char take() {
        const char byte = text_[next_++];
        if (byte == '\r' || (byte == '\n' && !after_carriage_return_)) ++line_;
        after_carriage_return_ = byte == '\r';
        return byte;
    }

    /// Consumes what can stand between records and is never data: a byte-order mark, also where files were joined, and
    /// a Markdown code fence that was copied with the text, up to its line break.
    void skip_wrapping();

    /// Consumes lines of nothing but spaces and tabs, and returns how many of those begin the line after them.
    std::size_t skip_blank_lines();

    /// Replaces `line` with the text up to and including the next CR or LF, so the LF of a CRLF comes by itself. The
    /// last line is given an LF if it has none. Returns false at the end, and rejects a line over `max_record_bytes`.
    bool read_line(Line& line);

private:
    /// Adds at least one byte to `text_`, or returns false at the end.
    bool refill();

    ByteSource source_;
    std::vector<char> piece_ = std::vector<char>(std::size_t{64} << 10);
    bool ended_ = false;  ///< The source is not asked again, since a terminal would wait for more.
    detail::TextDecoder decoder_;
    std::optional<InvalidInput> undecodable_;  ///< The decoder's error, held back until the text before it is used.
    std::string text_;
    std::size_t next_ = 0;
    std::uint64_t line_ = 1;
    bool after_carriage_return_ = false;
};

}  // namespace wipecast::cli
