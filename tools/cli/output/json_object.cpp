#include "tools/cli/output/json_object.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include <wipecast/text.hpp>

namespace wipecast::cli {
namespace {

void append_json_string(std::string& out, std::string_view text) {
    if (std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; })) {
        out.append(1, '"').append(text).append(1, '"');
        return;
    }
    // JSON allows raw C1 controls and direction marks, which a terminal would obey.
    const bool only_ascii = printable(text) != text;
    out += nlohmann::json(text).dump(-1, ' ', only_ascii, nlohmann::json::error_handler_t::replace);
}

}  // namespace

std::string& JsonObject::field(std::string_view name) {
    return unclosed_.append(unclosed_.size() == 1 ? "\"" : ",\"").append(name).append("\":");
}

JsonObject& JsonObject::text(std::string_view name, std::string_view value) {
    append_json_string(field(name), value);
    return *this;
}

JsonObject& JsonObject::number(std::string_view name, std::uint64_t value) {
    field(name) += std::to_string(value);
    return *this;
}

JsonObject& JsonObject::boolean(std::string_view name, bool value) {
    field(name) += value ? "true" : "false";
    return *this;
}

JsonObject& JsonObject::milliseconds(std::string_view name, std::chrono::milliseconds value) {
    field(name) += std::to_string(value.count());
    return *this;
}

JsonObject& JsonObject::id(std::string_view name, std::uint64_t value) {
    constexpr std::string_view hex_digits = "0123456789abcdef";
    std::string digits(16, '0');
    for (auto digit = digits.rbegin(); value != 0; ++digit, value /= 16) *digit = hex_digits[value % 16];
    return text(name, digits);
}

JsonObject& JsonObject::object(std::string_view name, const JsonObject& value) {
    field(name).append(value.unclosed_).append("}");
    return *this;
}

JsonObject& JsonObject::texts(std::string_view name, const std::vector<std::string>& values) {
    field(name) += '[';
    for (const std::string& value : values) {
        if (&value != values.data()) unclosed_ += ',';
        append_json_string(unclosed_, value);
    }
    unclosed_ += ']';
    return *this;
}

JsonObject& JsonObject::objects(std::string_view name, const std::vector<JsonObject>& values) {
    field(name) += '[';
    for (const JsonObject& value : values) {
        if (&value != values.data()) unclosed_ += ',';
        unclosed_.append(value.unclosed_).append("}");
    }
    unclosed_ += ']';
    return *this;
}

std::string JsonObject::line() const { return unclosed_ + "}\n"; }

}  // namespace wipecast::cli
