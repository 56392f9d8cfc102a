#include <array>
#include <bitset>
#include <istream>
#include <optional>
#include <streambuf>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include <wipecast/text.hpp>

#include "tools/cli/input/formats.hpp"
#include "tools/cli/input/record.hpp"

namespace wipecast::cli {
namespace {

bool is_json_space(int byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }
bool begins_number(int byte) { return (byte >= '0' && byte <= '9') || byte == '-'; }
bool continues_number(int byte) {
    return begins_number(byte) || byte == '+' || byte == '.' || byte == 'e' || byte == 'E';
}

/// Stands on both sides of the JSON parser. It gives it the text byte by byte, to know its line and to bound what it
/// holds, and makes events from its callbacks, so that no document is ever built.
class JsonEvents final : public std::streambuf, public nlohmann::json::json_sax_t {
public:
    JsonEvents(TextReader& text, const InputSink& sink) : text_(text), sink_(sink) {}

    /// Moves to the next top-level value. Returns false if there is none.
    bool find_value() {
        for (text_.skip_wrapping(); is_json_space(text_.peek()); text_.skip_wrapping()) text_.take();
        record_line_ = line_ = text_.line();
        record_bytes_ = 0;
        // The parser would take a NUL for the end of the input.
        if (text_.peek() == 0) reject_line(line_, "not valid JSON: a NUL byte stands between the events");
        return text_.peek() != TextReader::end;
    }

    bool null() override { return other_value("null"); }
    bool boolean(bool value) override { return other_value(value ? "true" : "false"); }
    bool number_integer(number_integer_t /*value*/) override { return other_value("a number"); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return other_value("a number"); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return other_value("a number"); }
    bool binary(binary_t& /*value*/) override { return other_value("binary data"); }

    bool string(string_t& value) override {
        if (depth_ == 0) return other_value("the string " + excerpt(value));
        if (depth_ > 1) return true;
        if (field_) values_.at(*field_) = value;
        if (in_type_) type_ = value;
        return true;
    }

    bool key(string_t& name) override {
        if (depth_ > 1) return true;
        in_type_ = name == "type";
        field_ = field_named(name);
        if (!field_) return true;
        if (given_[*field_])
            reject_line(line_, "the object has " + excerpt(field_names.at(*field_)) + " twice; keep one");
        given_.set(*field_);
        number_ = Number::expected;
        return true;
    }

    bool start_object(std::size_t /*size*/) override {
        if (depth_ > 0) return open_value("an object");
        record_line_ = line_;
        record_bytes_ = 0;
        given_.reset();
        type_.clear();
        depth_ = 1;
        return true;
    }

    bool end_object() override {
        if (--depth_ == 0) finish_object();
        return true;
    }

    bool start_array(std::size_t /*size*/) override {
        if (depth_ > 0 || in_list_) return open_value("an array");
        in_list_ = true;
        return true;
    }

    bool end_array() override {
        if (depth_ == 0) {
            in_list_ = false;
        } else {
            --depth_;
        }
        return true;
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*text*/,
                     const nlohmann::json::exception& error) override {
        const std::string place = " (in the object that begins on line " + std::to_string(record_line_) + ")";
        reject_line(line_, "not valid JSON: " + cause_of(error) + (depth_ > 0 && record_line_ != line_ ? place : ""));
    }

private:
    /// The parser gets a field's number in quotes: as a number it would lose the text of -0, and refuse 007 and 1e999.
    enum class Number : std::uint8_t { none, expected, quoted };

    int_type uflow() override {
        const int next = text_.peek();
        if (number_ == Number::expected ? begins_number(next) : number_ == Number::quoted && !continues_number(next)) {
            number_ = number_ == Number::expected ? Number::quoted : Number::none;
            return '"';
        }
        if (next == TextReader::end) return traits_type::eof();
        if (!is_json_space(next)) {
            line_ = text_.line();
            before_last_ = std::exchange(last_, next);
            if (number_ == Number::expected && next != ':') number_ = Number::none;
        }
        text_.take();
        if (++record_bytes_ > max_record_bytes) reject_long_record();
        return next;
    }

    [[noreturn]] void reject_long_record() const {
        const std::string remedy = "give one object for each event, on lines or in a top-level array";
        reject_line(record_line_, "no event ends within " + format_size(max_record_bytes) + " of here; " + remedy,
                    Code::over_limit);
    }

    [[nodiscard]] std::string cause_of(const nlohmann::json::exception& error) const {
        constexpr int number_overflow = 406;
        if (before_last_ == ',' && (last_ == ']' || last_ == '}'))
            return "a comma before the closing bracket; remove it";
        if (error.id == number_overflow) return "a number is too large; put it in quotes";
        // The parser's words lose its position, which counts from the value, and its unbounded copy of the text.
        std::string_view what = error.what();
        what = what.substr(0, what.find("; last read"));
        constexpr std::string_view lead = " - ";
        if (const std::size_t at = what.find(lead); at != std::string_view::npos) what.remove_prefix(at + lead.size());
        return printable(what);
    }

    bool open_value(const std::string& kind) {
        other_value(kind);
        ++depth_;
        return true;
    }

    /// Any value is welcome in a member that we do not read.
    bool other_value(const std::string& kind) {
        if (depth_ == 0) {
            reject_line(line_, "found " + kind + " in place of an event, such as " +
                                   R"({"entity":"cube","action":"update","key":"sales"})");
        }
        if (depth_ == 1 && field_)
            reject_line(line_, excerpt(field_names.at(*field_)) + " is " + kind + "; give a string");
        return true;
    }

    void finish_object() {
        // `wipecast listen --json` prints these between events. To skip a reset would leave caches stale.
        if (given_.none() && (type_ == "ready" || type_ == "fresh")) return;
        if (type_ == "reset" && given_[entity_field] && !given_[action_field]) {
            reject_line(record_line_, "a reset of " + excerpt(values_[entity_field]) +
                                          " is not an event; remove it, and announce it with wipecast reset");
        }
        for (std::size_t field = 0; field < field_names.size(); ++field) {
            if (given_[field]) continue;
            reject_line(record_line_, "the object has no " + excerpt(field_names.at(field)) +
                                          "; each event needs entity, action and key at its top level");
        }
        sink_(checked_event(record_line_, values_[entity_field], values_[action_field], values_[key_field]));
    }

    TextReader& text_;
    const InputSink& sink_;

    Number number_ = Number::none;
    int last_ = 0;  ///< The last byte given to the parser that was not white space.
    int before_last_ = 0;
    std::uint64_t line_ = 1;         ///< The line of `last_`.
    std::uint64_t record_line_ = 1;  ///< The line on which the latest event or top-level value began.
    std::size_t record_bytes_ = 0;   ///< The bytes given since it began.

    bool in_list_ = false;
    std::size_t depth_ = 0;             ///< 1 among an event's own members, more within their values.
    std::optional<std::size_t> field_;  ///< The field that the current member holds.
    bool in_type_ = false;
    std::bitset<field_names.size()> given_;
    std::array<std::string, field_names.size()> values_;
    std::string type_;
};

}  // namespace

void parse_json_events(TextReader& text, const InputSink& sink) {
    constexpr bool must_end_the_input = false;
    JsonEvents events(text, sink);
    std::istream bytes(&events);
    while (events.find_value()) {
        nlohmann::json::sax_parse(bytes, &events, nlohmann::json::input_format_t::json, must_end_the_input);
    }
}

}  // namespace wipecast::cli
