#include "tests/cli/cli.hpp"

#include <utility>

#include "tests/support/programs.hpp"

namespace wipecast::test {
namespace {

std::string shell_word(std::string_view text) {
    std::string word = "'";
    for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return word + "'";
}

Words with_listen_json(Words arguments) {
    arguments.insert(arguments.begin(), {"listen", "--json"});
    return arguments;
}

}  // namespace

Command cli(const std::string& broker, const Words& arguments, std::string input) {
    Command command{{cli_program()}, {"WIPECAST_BROKER=" + broker}, std::move(input)};
    command.args.insert(command.args.end(), arguments.begin(), arguments.end());
    return command;
}

Command cli(const BrokerProcess& broker, const Words& arguments, std::string input) {
    return cli(broker.endpoint(), arguments, std::move(input));
}

Command in_shell(const std::string& script, Command command) {
    command.args.insert(command.args.begin(), {"sh", "-c", script, "sh"});
    return command;
}

Command in_terminal(Command command) {
    std::string text = "exec";
    for (const std::string& argument : command.args) text += " " + shell_word(argument);
    command.args = {"script", "--quiet", "--return", "--command", text, "/dev/null"};
    command.env.insert(command.env.end(), {"SHELL=/bin/sh", "TERM=xterm"});
    command.keep_input_open = true;
    return command;
}

JsonListener::JsonListener(const BrokerProcess& broker, Words arguments)
    : Process(cli(broker, with_listen_json(std::move(arguments)))) {
    wait_for_out(R"({"type":"ready"})");
}

std::vector<Json> json_lines(std::string_view text) {
    std::vector<Json> objects;
    for (const std::string& line : lines(text)) objects.push_back(Json::parse(line));
    return objects;
}

Words keys_heard(std::string_view text) {
    Words keys;
    for (const Json& object : json_lines(text)) {
        if (object.at("type") == "event") keys.push_back(object.at("key"));
    }
    return keys;
}

bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string csv_rows(int count) {
    std::string rows;
    for (int i = 0; i < count; ++i) rows += "cube,update,k" + std::to_string(i) + "\n";
    return rows;
}

}  // namespace wipecast::test
