#include "broker/flags.hpp"

#include <cctype>
#include <charconv>
#include <string>

#include <CLI/CLI.hpp>

#include <wipecast/text.hpp>

#include "lib/src/utf8.hpp"

namespace wipecast::detail {
namespace {

/// CLI11 would read 010 as 8.
unsigned parse_count(std::string_view text) {
    unsigned count = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
    if (error != std::errc{} || end != text.end()) throw InvalidInput(quote(text) + " is not a whole number");
    return count;
}

std::string variable_of(std::string flag) {
    for (char& letter : flag) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    return "WIPECAST_BROKER_" + flag;
}

}  // namespace

std::optional<BrokerOptions> read_flags(int argc, char** argv) {
    BrokerOptions options;
    CLI::App app("The Wipecast broker: it republishes announced events, and sees that every node applies them.",
                 "wipecast-broker");
    app.set_version_flag("--version", "wipecast-broker " + std::string(version()));
    app.footer(
        "Examples:\n"
        "  wipecast-broker\n"
        "  wipecast-broker --listen ipc:///run/wipecast/bus --lease 5s --retain 256MiB");
    const auto add = [&](const std::string& flag, const std::string& kind, const std::string& fallback,
                         const std::string& help, const std::function<void(const std::string&)>& set) {
        const auto set_or_explain = [flag, set](const std::string& text) {
            try {
                set(text);
            } catch (const InvalidInput& error) {
                throw InvalidInput("--" + flag + ": " + error.what());
            }
        };
        app.add_option_function<std::string>("--" + flag, set_or_explain, help)
            ->type_name(kind)
            ->default_str(fallback)
            ->envname(variable_of(flag));
    };
    add("listen", "ENDPOINT", options.listen, "Where nodes connect", [&](const auto& text) { options.listen = text; });
    add("events", "ENDPOINT", "", "Where events are published; by default the next port",
        [&](const auto& text) { options.events = text; });
    add("store", "STORE", options.store, "Where the log is kept", [&](const auto& text) { options.store = text; });
    add("retry-limit", "N", std::to_string(options.retry_limit), "Attempts in all before a failure is recorded",
        [&](const auto& text) { options.retry_limit = parse_count(text); });
    add("ack-timeout", "TIME", format_duration(options.ack_timeout), "How long the first attempt may go unacknowledged",
        [&](const auto& text) { options.ack_timeout = parse_duration(text); });
    add("lease", "TIME", format_duration(options.lease), "The longest that a node stays fresh without the broker",
        [&](const auto& text) { options.lease = parse_duration(text); });
    add("retain", "SIZE", format_size(options.retain), "How much log is kept for nodes that fall behind",
        [&](const auto& text) { options.retain = parse_size(text); });
    try {
        app.parse(argc, argv);
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw InvalidInput(printable(error.what()) + "; see --help");
    }
    return options;
}

}  // namespace wipecast::detail
