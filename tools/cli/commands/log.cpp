#include <exception>
#include <utility>

#include <wipecast/wipecast.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/table.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

/// A log may hold millions of events, so they are printed this many at a time.
constexpr std::size_t events_in_a_part = 1000;
constexpr std::size_t laggards_in_a_row = 8;

struct ReaderGone : std::exception {};

std::string format_log_as_json(const std::vector<LoggedEvent>& events) {
    std::string lines;
    for (const LoggedEvent& event : events) lines += detail::json_line(event);
    return lines;
}

Cell behind_of(const LoggedEvent& event) {
    if (event.behind.empty()) return event.behind_known ? Cell{"-", Colour::dim} : Cell{"unknown", Colour::yellow};
    const std::string names = joined(event.behind, laggards_in_a_row, event.behind_count);
    return {event.behind_known ? names : names + "; others unknown", Colour::red};
}

std::string format_log(const std::vector<LoggedEvent>& events) {
    std::vector<Row> rows;
    rows.reserve(events.size());
    for (const LoggedEvent& event : events) {
        const bool is_reset = event.action == "reset";
        rows.push_back({{local_time(event.time), Colour::dim},
                        {event.entity},
                        {std::to_string(event.sequence)},
                        {event.action, is_reset ? Colour::yellow : Colour::none},
                        {event.key.empty() && !is_reset ? "\"\"" : event.key},
                        {event.origin},
                        behind_of(event)});
    }
    return format_table({{"TIME"}, {"ENTITY"}, {"#", true}, {"ACTION"}, {"KEY"}, {"ORIGIN"}, {"BEHIND"}}, rows);
}

class LogCommand : public Command {
public:
    Usage usage() override {
        return {.name = "log",
                .operands = "[ENTITY]",
                .max_operands = 1,
                .summary = "List past events, and the nodes that have still to apply each",
                .flags = {{"--key", "KEY", "Only the events of this key, and resets",
                           [this](const std::string& key) { filter_.key = key; }},
                          {"--since", "DURATION", "Only events no older than this, such as 10m",
                           [this](const std::string& value) {
                               filter_.since = parse_duration(value);
                               if (filter_.since.count() <= 0) throw InvalidInput("it must be at least 1ms");
                           }},
                          timeout_flag(timeout_),
                          json_flag(json_)},
                .examples = R"(  wipecast log cube --key sales
  wipecast log --since 10m
  wipecast log --json | jq 'select(.behind_count > 0 or (.behind_known | not))')"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (!operands.empty()) {
            check_entity(operands.front());
            filter_.entity = operands.front();
        }
        bool found = false;
        const auto take = [&](const LoggedEvent& event) {
            found = true;
            part_.push_back(event);
            if (part_.size() == events_in_a_part && !print_part()) throw ReaderGone();
        };
        try {
            Broadcaster(options).read_log(filter_, take, timeout_);
        } catch (const ReaderGone&) {
            return ExitCode::done;
        }
        print_part();
        if (!found && !json_) report_note("the broker's log holds no such event");
        return ExitCode::done;
    }

private:
    /// Returns false if the reader has gone.
    bool print_part() {
        const std::vector<LoggedEvent> events = std::exchange(part_, {});
        return print(json_ ? format_log_as_json(events) : format_log(events));
    }

    LogFilter filter_;
    std::chrono::milliseconds timeout_ = default_timeout;
    bool json_ = false;
    std::vector<LoggedEvent> part_;
};

}  // namespace

std::unique_ptr<Command> make_log_command() { return std::make_unique<LogCommand>(); }

}  // namespace wipecast::cli
