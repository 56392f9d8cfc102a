#include "tools/cli/commands/command_line.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t help_column = 24;
constexpr const char* program_footer = R"(Examples:
  wipecast listen cube                  Print the events of one entity
  wipecast announce cube update sales   Tell every node, and wait until none can serve the old value
  wipecast status                       See who listens and who is behind
  wipecast announce --help              More on one command

Exit codes: 0 done, 1 could not be done, 2 bad usage or input, 3 a check that was asked for failed.)";

class HelpFormatter : public CLI::Formatter {
public:
    explicit HelpFormatter(std::string synopsis) : synopsis_(std::move(synopsis)) { column_width(help_column); }
    std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
        return "\nUsage: wipecast " + synopsis_ + "\n";
    }

private:
    std::string synopsis_;
};

void give_value(const Flag& flag, const std::string& source, const std::string& value) {
    try {
        flag.take(value);
    } catch (const InvalidInput& error) {
        throw InvalidInput(source + ": " + error.what(), error.code());
    }
}

void add_flags(CLI::App& app, const std::vector<Flag>& flags) {
    for (const Flag& flag : flags) {
        if (flag.value_name.empty()) {
            app.add_flag_callback(flag.name, [flag] { flag.take(""); }, flag.help)->disable_flag_override();
            continue;
        }
        const CLI::callback_t take = [flag](const CLI::results_t& values) {
            if (values.size() > 1 && !flag.repeats)
                throw InvalidInput(flag.name + " is given more than once; keep one");
            for (const std::string& value : values) give_value(flag, flag.name, value);
            return true;
        };
        const std::string fallback = flag.variable.empty() ? "" : "; or set " + flag.variable;
        app.add_option(flag.name, take, flag.help + fallback)->type_name(flag.value_name)->take_all();
    }
}

void take_from_environment(const std::vector<Flag>& flags) {
    for (const Flag& flag : flags) {
        if (flag.variable.empty()) continue;
        const char* value = std::getenv(flag.variable.c_str());
        if (value != nullptr && *value != '\0') give_value(flag, flag.variable, value);
    }
}

/// Removes `--` and what follows it, and returns the latter.
std::vector<std::string> split_off_literals(std::vector<std::string>& arguments) {
    const auto mark = std::ranges::find(arguments, "--");
    if (mark == arguments.end()) return {};
    std::vector<std::string> literals(mark + 1, arguments.end());
    arguments.erase(mark, arguments.end());
    return literals;
}

bool looks_like_flag(std::string_view word) {
    return word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
}

void refuse_unknown_flags(const CLI::App& app) {
    for (const std::string& word : app.remaining()) {
        if (!looks_like_flag(word)) continue;
        std::vector<std::string> known;
        for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
        const std::string name = word.substr(0, word.find('='));
        const auto nearest = nearest_name(name, known);
        throw InvalidInput("unknown flag " + quote(name) +
                           (nearest ? "; did you mean " + *nearest + "?"
                                    : "; see --help, or put -- before a name or key that begins with a dash"));
    }
}

void refuse_unknown_command(const CLI::App& app, const std::vector<Usage>& usages) {
    refuse_unknown_flags(app);
    const std::vector<std::string> words = app.remaining();
    if (words.empty() && !app.get_subcommands().empty()) return;

    std::vector<std::string> names;
    names.reserve(usages.size());
    for (const Usage& usage : usages) names.push_back(usage.name);
    const std::string choices = "use one of " + joined(names) + ", or --help";
    if (words.empty()) throw InvalidInput("no command given; " + choices);
    const auto nearest = nearest_name(words.front(), names);
    throw InvalidInput("unknown command " + quote(words.front()) + "; " +
                       (nearest ? "did you mean " + *nearest + "?" : choices));
}

}  // namespace

std::optional<Invocation> parse_command_line(std::vector<std::string> arguments, const std::vector<Flag>& global_flags,
                                             const std::vector<std::unique_ptr<Command>>& commands) {
    CLI::App app("Announce and follow cache invalidations in a Wipecast cluster.", "wipecast");
    // Operands are read as extras, because CLI11 would take a positional such as "[a,b]" for a list.
    app.allow_extras();
    app.require_subcommand(0, 1);
    app.set_help_flag("-h,--help", "Print this help");
    app.set_version_flag("--version", "wipecast " + std::string(version()))->description("Print the version");
    app.formatter(std::make_shared<HelpFormatter>("[OPTIONS] COMMAND"));
    app.footer(program_footer);
    add_flags(app, global_flags);

    std::vector<Usage> usages;
    for (const auto& command : commands) {
        const Usage& usage = usages.emplace_back(command->usage());
        CLI::App& parser = *app.add_subcommand(usage.name, usage.summary)->group("Commands");
        const std::string operands = usage.operands.empty() ? "" : " " + usage.operands;
        parser.formatter(std::make_shared<HelpFormatter>(usage.name + " [OPTIONS]" + operands));
        parser.footer("Examples:\n" + usage.examples);
        add_flags(parser, usage.flags);
        add_flags(parser, global_flags);
    }

    const std::vector<std::string> literals = split_off_literals(arguments);
    take_from_environment(global_flags);
    try {
        std::ranges::reverse(arguments);  // CLI11 reads from the back.
        app.parse(arguments);
    } catch (const CLI::CallForHelp&) {
        print(app.help());
        return std::nullopt;
    } catch (const CLI::CallForVersion& answer) {
        print(std::string(answer.what()) + "\n");
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw InvalidInput(printable(error.what()) + "; see --help");
    }
    refuse_unknown_command(app, usages);

    const CLI::App& parser = *app.get_subcommands().front();
    refuse_unknown_flags(parser);
    const auto usage = std::ranges::find(usages, parser.get_name(), &Usage::name);
    Invocation invocation{commands.at(usage - usages.begin()).get(), parser.remaining()};
    invocation.operands.insert(invocation.operands.end(), literals.begin(), literals.end());
    if (invocation.operands.size() > usage->max_operands) {
        throw InvalidInput("unexpected " + quote(invocation.operands[usage->max_operands]) + "; " + usage->name +
                           " takes " + (usage->operands.empty() ? "only flags" : usage->operands));
    }
    return invocation;
}

}  // namespace wipecast::cli
