#pragma once

#include <chrono>
#include <string>

#include <nlohmann/json_fwd.hpp>

#include <wipecast/event.hpp>
#include <wipecast/receipt.hpp>
#include <wipecast/status.hpp>

// The one JSON form of each record, for HTTP and the CLI.
namespace wipecast::detail {

using Json = nlohmann::ordered_json;

// For a caller that builds on a form, and so includes <nlohmann/json.hpp>, which is slow to compile.
/// An id is 16 hex digits in a string, because many readers round a number beyond 2^53.
[[nodiscard]] std::string id_text(std::uint64_t id);
[[nodiscard]] std::string time_text(WallTime time);

[[nodiscard]] Json json_of(BrokerRole role);
[[nodiscard]] Json json_of(const Status& status);
[[nodiscard]] Json json_of(const Failure& failure);
[[nodiscard]] Json json_of(const LoggedEvent& event);
[[nodiscard]] Json json_of(const Straggler& straggler);
[[nodiscard]] Json json_of_sync(const Receipt& receipt);

// Each gives one line with its newline, and escapes whatever a terminal would obey. Invalid UTF-8 becomes U+FFFD.
[[nodiscard]] std::string json_line(const Json& value);
[[nodiscard]] std::string json_line(const Status& status);
[[nodiscard]] std::string json_line(const Failure& failure);
[[nodiscard]] std::string json_line(const LoggedEvent& event);
[[nodiscard]] std::string json_line_of_sync(const Receipt& receipt, std::chrono::milliseconds elapsed);

// The lines of `listen`, each with its "type".
[[nodiscard]] std::string json_line(const Event& event);
[[nodiscard]] std::string json_line(const Reset& reset);
[[nodiscard]] std::string json_line_of_freshness(bool fresh, const std::string& reason);

}  // namespace wipecast::detail
