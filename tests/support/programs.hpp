#pragma once

#include <string>
#include <string_view>

namespace wipecast::test {

/// The path of a program in this build's bin directory.
[[nodiscard]] std::string program(std::string_view name);

[[nodiscard]] inline std::string broker_program() { return program("wipecast-broker"); }
[[nodiscard]] inline std::string cli_program() { return program("wipecast"); }

}  // namespace wipecast::test
