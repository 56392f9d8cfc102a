#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "tests/support/broker_process.hpp"
#include "tests/support/process.hpp"

namespace wipecast::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

/// The CLI with WIPECAST_BROKER set, so that no test can reach the default address.
[[nodiscard]] Command cli(const std::string& broker, const Words& arguments, std::string input = "");
[[nodiscard]] Command cli(const BrokerProcess& broker, const Words& arguments, std::string input = "");

/// The command as "$@" of a shell script.
[[nodiscard]] Command in_shell(const std::string& script, Command command);
/// The command with a terminal for stdout and stderr, which both end up in the outcome's `out`.
[[nodiscard]] Command in_terminal(Command command);

/// `wipecast listen --json`, once it is ready.
class JsonListener : public Process {
public:
    JsonListener(const BrokerProcess& broker, Words arguments);
};

/// Throws unless every line is JSON.
[[nodiscard]] std::vector<Json> json_lines(std::string_view text);
/// The keys of the events that `listen --json` printed.
[[nodiscard]] Words keys_heard(std::string_view text);

[[nodiscard]] bool has(std::string_view text, std::string_view part);

/// Rows for `cube update k0`, `cube update k1` and so on.
[[nodiscard]] std::string csv_rows(int count);

}  // namespace wipecast::test
