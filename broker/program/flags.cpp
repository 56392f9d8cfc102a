#include "broker/program/flags.hpp"

#include <cctype>
#include <cstdlib>
#include <map>
#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <wipecast/text.hpp>

#include "broker/program/toml_files.hpp"
#include "lib/text/text_file.hpp"
#include "lib/text/utf8.hpp"

namespace wipecast::detail {

namespace {

using Flags = std::map<std::string, std::string>;

std::string variable_of(std::string flag) {
    for (char& letter : flag) letter = letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
    return "WIPECAST_BROKER_" + flag;
}

std::string from_environment(const std::string& flag) {
    const char* value = std::getenv(variable_of(flag).c_str());
    return value == nullptr ? "" : value;
}

void add_flag(CLI::App& app, const Setting& setting, Flags& given) {
    const std::string flag = "--" + setting.name;
    const auto take = [&given, name = setting.name](const CLI::results_t& values) {
        if (values.size() > 1) throw InvalidInput("--" + name + " is given more than once; keep one");
        given[name] = values.front();
        return true;
    };
    if (setting.kind.empty()) {
        app.add_flag(flag, setting.help)->each([&given, name = setting.name](const std::string& value) {
            given[name] = value;
        });
        return;
    }
    app.add_option(flag, take, setting.help)->type_name(setting.kind)->default_str(setting.fallback)->take_all();
}

void refuse_extras(const CLI::App& app) {
    if (app.remaining().empty()) return;
    const std::string word = app.remaining().front();
    const std::string name = word.substr(0, word.find('='));
    std::vector<std::string> known;
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const auto nearest = nearest_name(name, known);
    throw InvalidInput("unknown flag " + quote(name) + (nearest ? "; did you mean " + *nearest + "?" : "; see --help"));
}

std::optional<Flags> read_flags(const std::vector<std::string>& arguments) {
    CLI::App app("The Wipecast broker: it republishes announced events, and sees that every node applies them.",
                 "wipecast-broker");
    app.allow_extras();
    app.set_version_flag("--version", "wipecast-broker " + std::string(version()));
    app.footer(
        "A flag overrides the variable WIPECAST_BROKER_<FLAG>, which overrides the configuration file.\n\n"
        "Examples:\n"
        "  wipecast-broker\n"
        "  wipecast-broker --listen tcp://0.0.0.0:7570 --key-file broker.key --allow allow.toml\n"
        "  wipecast-broker --store postgresql://wipecast@db-1/app\n"
        "  wipecast-broker --config /etc/wipecast/broker.toml --check-config");
    Flags given;
    for (const Setting& setting : all_settings()) add_flag(app, setting, given);
    add_flag(app,
             {.name = "config",
              .kind = "FILE",
              .help = "A TOML file: the flags above, and [[guard]] tables, which SIGHUP reads again"},
             given);
    add_flag(app, {.name = "check-config", .help = "Check the settings and the key files, and exit"}, given);
    try {
        // Last first, and without the program's name.
        app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend() - (arguments.empty() ? 0 : 1)));
    } catch (const CLI::Success& request) {
        app.exit(request);
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        throw InvalidInput(printable(error.what()) + "; see --help");
    }
    refuse_extras(app);
    return given;
}

}  // namespace

std::optional<Config> read_config(const std::vector<std::string>& arguments) {
    const std::optional<Flags> flags = read_flags(arguments);
    if (!flags) return std::nullopt;
    Config config{.only_check = flags->contains("check-config")};
    config.file = flags->contains("config") ? flags->at("config") : from_environment("config");
    if (!config.file.empty() || flags->contains("config")) {
        apply_config_file(read_text_file(config.file), config.file, config);
    }
    for (const Setting& setting : all_settings()) {
        if (flags->contains(setting.name)) {
            setting.apply(config, flags->at(setting.name), "--" + setting.name);
        } else if (const std::string value = from_environment(setting.name); !value.empty()) {
            setting.apply(config, value, variable_of(setting.name));
        }
    }
    return config;
}

}  // namespace wipecast::detail
