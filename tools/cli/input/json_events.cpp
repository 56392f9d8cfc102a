#include "tools/cli/input/json_events.hpp"

#include "tools/cli/input/bad_line.hpp"
#include "tools/cli/input/fields.hpp"
#include "tools/cli/input/json_feed.hpp"

#include <wipecast/text.hpp>

#include <nlohmann/json.hpp>

#include <array>
#include <bitset>
#include <optional>
#include <string>

namespace wipecast::cli {
namespace {

/// The parser's own words, without its position (which counts from the value) and its copy of the text (unbounded).
std::string json_fault(std::string_view what) {
    what = what.substr(0, what.find("; last read"));
    if (what.find("number overflow") != std::string_view::npos) return "a number is too large; put it in quotes";
    constexpr std::string_view lead = " - ";
    if (const std::size_t at = what.find(lead); at != std::string_view::npos) what.remove_prefix(at + lead.size());
    return printable(what);
}

/// Makes events from the parser's callbacks, so that no document is ever built.
class JsonEventBuilder final : public nlohmann::json::json_sax_t {
public:
    JsonEventBuilder(JsonFeed& feed, const InputSink& sink) : feed_(&feed), sink_(&sink) {}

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
        if (given_[*field_]) {
            reject_line(feed_->line(), "the object has " + excerpt(field_names.at(*field_)) + " twice; keep one");
        }
        given_.set(*field_);
        feed_->quote_next_number();
        return true;
    }

    bool start_object(std::size_t /*size*/) override {
        if (depth_ == 0) {
            feed_->begin_record();
            object_line_ = feed_->line();
            given_.reset();
            type_.clear();
        } else {
            other_value("an object");
        }
        ++depth_;
        return true;
    }

    bool end_object() override {
        if (--depth_ == 0) finish_object();
        return true;
    }

    bool start_array(std::size_t /*size*/) override {
        if (depth_ == 0 && !in_list_) {
            in_list_ = true;
            return true;
        }
        other_value("an array");
        ++depth_;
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

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const nlohmann::json::exception& error) override {
        std::string cause = "not valid JSON: ";
        cause +=
            feed_->closed_after_comma() ? "a comma before the closing bracket; remove it" : json_fault(error.what());
        if (depth_ > 0 && object_line_ != feed_->line()) {
            cause += " (in the object that begins on line " + std::to_string(object_line_) + ")";
        }
        reject_line(feed_->line(), cause);
    }

private:
    /// Any value is welcome in a member that we do not read.
    bool other_value(const std::string& kind) {
        if (depth_ == 0) {
            reject_line(feed_->line(), "found " + kind + " in place of an event, such as " +
                                           R"({"entity":"cube","action":"update","key":"sales"})");
        }
        if (depth_ == 1 && field_) {
            reject_line(feed_->line(), excerpt(field_names.at(*field_)) + " is " + kind + "; give a string");
        }
        return true;
    }

    void finish_object() {
        // What `wipecast listen --json` prints between events. To skip a reset would leave caches stale.
        if (given_.none() && (type_ == "ready" || type_ == "fresh")) return;
        if (type_ == "reset" && given_[entity_field] && !given_[action_field]) {
            reject_line(object_line_, "a reset of " + excerpt(values_[entity_field]) +
                                          " is not an event; remove it, and announce it with wipecast reset");
        }
        for (std::size_t field = 0; field < field_names.size(); ++field) {
            if (given_[field]) continue;
            reject_line(object_line_, "the object has no " + excerpt(field_names.at(field)) +
                                          "; each event needs entity, action and key at its top level");
        }
        (*sink_)(checked_event(object_line_, values_[entity_field], values_[action_field], values_[key_field]));
    }

    JsonFeed* feed_;
    const InputSink* sink_;
    bool in_list_ = false;
    std::size_t depth_ = 0;  ///< 1 among an event's own members, more within their values.
    std::uint64_t object_line_ = 0;
    std::optional<std::size_t> field_;  ///< The field that the current member holds.
    bool in_type_ = false;
    std::bitset<field_names.size()> given_;
    std::array<std::string, field_names.size()> values_;
    std::string type_;
};

}  // namespace

void parse_json_events(TextReader& text, const InputSink& sink) {
    constexpr bool must_end_the_input = false;
    JsonFeed feed(text);
    JsonEventBuilder builder(feed, sink);
    while (feed.find_value()) {
        nlohmann::json::sax_parse(JsonFeed::Iterator{&feed}, JsonFeed::Iterator{}, &builder,
                                  nlohmann::json::input_format_t::json, must_end_the_input);
    }
}

}  // namespace wipecast::cli
