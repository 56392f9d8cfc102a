#pragma once

#include "tools/cli/input/text_reader.hpp"

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace wipecast::cli {

/// Gives text to the JSON parser byte by byte. It bounds what the parser can hold, and knows the line that it is on.
class JsonFeed {
public:
    /// A default one is the end. Only a comparison waits for input, so the parser never waits beyond a value.
    struct Iterator {
        using iterator_category = std::input_iterator_tag;
        using value_type = char;
        using difference_type = std::ptrdiff_t;
        using pointer = const char*;
        using reference = char;

        char operator*() const { return static_cast<char>(feed->peek()); }
        Iterator& operator++() {
            feed->advance();
            return *this;
        }
        bool operator==(const Iterator& other) const { return at_end() == other.at_end(); }
        [[nodiscard]] bool at_end() const { return feed == nullptr || feed->peek() == TextReader::end; }

        JsonFeed* feed = nullptr;
    };

    explicit JsonFeed(TextReader& text) : text_(&text) {}

    /// Moves to the next top-level value. Returns false if there is none.
    bool find_value();

    /// Allows another `max_record_bytes` from here.
    void begin_record();

    /// Call this after a member's name. If its value is a number, the parser gets it in quotes: as a number it would
    /// lose the text of -0, and refuse 007 and 1e999.
    void quote_next_number() { number_ = Number::expected; }

    /// The line of the last byte given that was not white space.
    [[nodiscard]] std::uint64_t line() const { return line_; }

    /// Whether the last thing given was a closing bracket after a comma.
    [[nodiscard]] bool closed_after_comma() const { return before_last_ == ',' && (last_ == ']' || last_ == '}'); }

private:
    enum class Number : std::uint8_t { none, expected, quoted };

    [[nodiscard]] bool quote_is_due(int next) const;
    [[nodiscard]] int peek();
    void advance();

    TextReader* text_;
    Number number_ = Number::none;
    int last_ = 0;
    int before_last_ = 0;
    std::uint64_t line_ = 1;
    std::uint64_t record_line_ = 1;
    std::size_t record_bytes_ = 0;
};

}  // namespace wipecast::cli
