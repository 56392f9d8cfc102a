#include "tools/cli/commands/command.hpp"

#include <charconv>
#include <utility>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

Flag switch_flag(std::string name, std::string help, bool& target) {
    return {std::move(name), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Flag text_flag(std::string name, std::string value_name, std::string help, std::string& target) {
    return {std::move(name), std::move(value_name), std::move(help), [&target](const std::string& value) {
                // An unset shell variable must not pass for an absent flag.
                if (value.empty()) throw InvalidInput("the value is empty");
                target = value;
            }};
}

Flag count_flag(std::string name, std::string help, std::uint64_t& target) {
    return {std::move(name), "N", std::move(help), [&target](const std::string& value) {
                const char* const end = std::to_address(value.end());
                const auto [stop, error] = std::from_chars(value.data(), end, target);
                if (error != std::errc{} || stop != end || target == 0) {
                    throw InvalidInput(quote(value) + " is not a whole number from 1");
                }
            }};
}

Flag timeout_flag(std::chrono::milliseconds& target) {
    return {"--timeout", "DURATION",
            "Give up after this long without progress (default " + format_duration(target) + ")",
            [&target](const std::string& value) {
                target = parse_duration(value);
                if (target.count() <= 0) throw InvalidInput("it must be at least 1ms");
            }};
}

Flag json_flag(bool& target) { return switch_flag("--json", "Print JSON, one object a line", target); }

}  // namespace wipecast::cli
