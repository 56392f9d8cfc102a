#include <exception>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <wipecast/error.hpp>
#include <wipecast/keys.hpp>

#include "lib/postgres/hidden_passwords.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/command_line.hpp"
#include "tools/cli/output/console.hpp"

namespace wipecast::cli {
namespace {

std::vector<Flag> global_flags(Options& options) {
    Flag broker = text_flag("--broker", "ENDPOINT",
                            "Broker address, or several with commas (default " + options.broker + ")", options.broker);
    broker.variable = "WIPECAST_BROKER";
    return {
        broker,
        text_flag("--events", "ENDPOINT", "Where to get events, if the address that the broker gives is out of reach",
                  options.events),
        {"--key-file", "FILE", "This client's secret key, from keygen",
         [&options](const std::string& path) { options.secret_key = read_secret_key(path); }, "WIPECAST_KEY_FILE"},
        {"--broker-key", "FILE", "The broker's public key",
         [&options](const std::string& path) { options.broker_key = read_public_key(path); }, "WIPECAST_BROKER_KEY"}};
}

std::vector<std::unique_ptr<Command>> all_commands() {
    std::vector<std::unique_ptr<Command>> commands;
    commands.push_back(make_announce_command());
    commands.push_back(make_listen_command());
    commands.push_back(make_forward_command());
    commands.push_back(make_purge_command());
    commands.push_back(make_forget_command());
    commands.push_back(make_follow_command());
    commands.push_back(make_relay_command());
    commands.push_back(make_reset_command());
    commands.push_back(make_sync_command());
    commands.push_back(make_status_command());
    commands.push_back(make_failures_command());
    commands.push_back(make_log_command());
    commands.push_back(make_keygen_command());
    return commands;
}

/// The library knows neither our flags nor the broker's program, so it cannot say what to do next.
std::string remedy_for(Code code) {
    if (code == Code::no_answer) return "; start wipecast-broker, or name another with --broker";
    return code == Code::key_required ? "; give --key-file and --broker-key" : "";
}

ExitCode run_program(std::span<char*> arguments) {
    const detail::HiddenPasswords passwords(arguments);
    try {
        prepare_console();
        Options options;
        const auto commands = all_commands();
        const auto invocation = parse_command_line(passwords.given(), global_flags(options), commands);
        return invocation ? invocation->command->run(invocation->operands, options) : ExitCode::done;
    } catch (const InvalidInput& error) {
        report_error(passwords.hidden_in(error.what()));
        return ExitCode::bad_input;
    } catch (const Error& error) {
        report_error(error.what() + remedy_for(error.code()));
        return ExitCode::failed;
    } catch (const std::exception& error) {
        report_error(error.what());
        return ExitCode::failed;
    }
}

}  // namespace
}  // namespace wipecast::cli

int main(int argc, char** argv) {
    const std::span<char*> words(argv, static_cast<std::size_t>(argc));
    return static_cast<int>(wipecast::cli::run_program(words.empty() ? words : words.subspan(1)));
}
