#include "tests/faults/listener_process.hpp"

#include <doctest/doctest.h>

#include "tests/support/programs.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

Command listen_command(const std::string& broker, const std::string& name, const std::vector<std::string>& arguments) {
    Command command{{cli_program(), "--broker", broker, "listen", "--json", "--name", name}};
    command.args.insert(command.args.end(), arguments.begin(), arguments.end());
    return command;
}

/// The plain value that follows `label`. A JSON library would take seconds over these many lines under a sanitizer.
std::string value_after(std::string_view line, std::string_view label) {
    const std::size_t found = line.find(label);
    if (found == std::string_view::npos) return {};
    line.remove_prefix(found + label.size());
    return std::string(line.substr(0, line.find_first_of("\",}")));
}

}  // namespace

ListenerProcess::ListenerProcess(const std::string& broker, const std::string& name,
                                 const std::vector<std::string>& arguments)
    : process_(listen_command(broker, name, arguments)) {}

bool ListenerProcess::wait_for_events(std::size_t count) {
    return eventually([&] {
        read_output();
        return events_ >= count;
    });
}

bool ListenerProcess::wait_for_reset(const std::string& entity) {
    return eventually([&] {
        read_output();
        return ever_reset_.contains(entity) || ever_reset_.contains("all");
    });
}

void ListenerProcess::read_output() {
    const std::string output = process_.out();
    for (std::size_t end = 0; (end = output.find('\n', bytes_read_)) != std::string::npos; bytes_read_ = end + 1) {
        const std::string_view line = std::string_view(output).substr(bytes_read_, end - bytes_read_);
        const std::string type = value_after(line, R"("type":")");
        if (type == "event") read_event(line);
        if (type == "reset") read_reset(line);
    }
}

void ListenerProcess::read_event(std::string_view line) {
    ++events_;
    const std::string entity = value_after(line, R"("entity":")");
    const std::string number = value_after(line, R"("sequence":)");
    const std::uint64_t sequence = std::stoull(number);

    const auto [last, first] = last_sequence_.try_emplace(entity, 0);
    const bool after_reset = first && (ever_reset_.contains(entity) || ever_reset_.contains("all"));
    const bool in_order = after_reset || sequence == last->second + 1;
    const bool right_key = value_after(line, R"("key":")") == "key-" + number;
    if (violation_.empty() && !(in_order && right_key)) {
        violation_ = "after " + std::to_string(last->second) + " came " + std::string(line);
    }
    last->second = sequence;
}

void ListenerProcess::read_reset(std::string_view line) {
    ++resets_;
    const std::string entity = value_after(line, R"("entity":")");
    ever_reset_.insert(entity);
    last_sequence_.erase(entity);
    if (entity == "all") last_sequence_.clear();
}

std::vector<std::string> numbered_entities(std::size_t count) {
    std::vector<std::string> entities(count);
    for (std::size_t i = 0; i < count; ++i) entities[i] = "entity-" + std::to_string(i);
    return entities;
}

void announce_numbered(const std::string& broker, const std::vector<std::string>& entities, std::size_t first,
                       std::size_t last) {
    std::string rows;
    for (std::size_t number = first; number <= last; ++number) {
        for (const std::string& entity : entities) rows += entity + ",update,key-" + std::to_string(number) + '\n';
    }
    TempDirectory directory;
    const std::string file = directory.write("events.csv", rows);
    const Outcome outcome =
        run({{cli_program(), "--broker", broker, "announce", "--file", file, "--wait", "accepted"}}, 4 * patience);
    REQUIRE_MESSAGE(outcome.exit_code == 0, outcome.err);
}

}  // namespace wipecast::test
