#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::cli {

/// Writes one JSON object, its fields in the order given. It builds no tree, since `listen` makes one for each event.
class JsonObject {
public:
    JsonObject& text(std::string_view name, std::string_view value);
    JsonObject& number(std::string_view name, std::uint64_t value);
    JsonObject& boolean(std::string_view name, bool value);
    JsonObject& milliseconds(std::string_view name, std::chrono::milliseconds value);
    /// Sixteen hex digits in a string, because many readers round a number beyond 2^53.
    JsonObject& id(std::string_view name, std::uint64_t value);
    JsonObject& object(std::string_view name, const JsonObject& value);
    JsonObject& texts(std::string_view name, const std::vector<std::string>& values);
    JsonObject& objects(std::string_view name, const std::vector<JsonObject>& values);

    /// The object and a newline.
    [[nodiscard]] std::string line() const;

private:
    /// Begins a field, and returns the text to which its value is added.
    std::string& field(std::string_view name);

    std::string unclosed_ = "{";
};

}  // namespace wipecast::cli
