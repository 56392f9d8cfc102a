#include "tools/cli/input/json_feed.hpp"

#include "tools/cli/input/bad_line.hpp"

#include <wipecast/text.hpp>

#include <utility>

namespace wipecast::cli {
namespace {

bool is_json_space(int byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }
bool begins_number(int byte) { return (byte >= '0' && byte <= '9') || byte == '-'; }
bool continues_number(int byte) {
    return begins_number(byte) || byte == '+' || byte == '.' || byte == 'e' || byte == 'E';
}

}  // namespace

bool JsonFeed::find_value() {
    for (text_->skip_wrapping(); is_json_space(text_->peek()); text_->skip_wrapping()) text_->take();
    line_ = text_->line();
    begin_record();
    // The parser would take a NUL for the end of the input.
    if (text_->peek() == 0) reject_line(line_, "not valid JSON: a NUL byte stands between the events");
    return text_->peek() != TextReader::end;
}

void JsonFeed::begin_record() {
    record_line_ = line_;
    record_bytes_ = 0;
}

bool JsonFeed::quote_is_due(int next) const {
    return (number_ == Number::expected && begins_number(next)) ||
           (number_ == Number::quoted && !continues_number(next));
}

int JsonFeed::peek() {
    const int next = text_->peek();
    return quote_is_due(next) ? '"' : next;
}

void JsonFeed::advance() {
    const int next = text_->peek();
    if (quote_is_due(next)) {
        number_ = number_ == Number::expected ? Number::quoted : Number::none;
        return;
    }
    if (!is_json_space(next)) {
        line_ = text_->line();
        before_last_ = std::exchange(last_, next);
        if (number_ == Number::expected && next != ':') number_ = Number::none;
    }
    text_->take();
    if (++record_bytes_ > max_record_bytes) {
        reject_line(record_line_, "no event ends within " + format_size(max_record_bytes) +
                                      " of here; give one object for each event, on lines or in a top-level array");
    }
}

}  // namespace wipecast::cli
