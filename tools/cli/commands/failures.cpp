#include <wipecast/wipecast.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/table.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

std::string format_failures_as_json(const std::vector<Failure>& failures) {
    std::string lines;
    for (const Failure& failure : failures) lines += detail::json_line(failure);
    return lines;
}

std::string format_failures(const std::vector<Failure>& failures) {
    std::vector<Row> rows;
    rows.reserve(failures.size());
    for (const Failure& failure : failures) {
        rows.push_back({{local_time(failure.time), Colour::dim},
                        {failure.node},
                        {failure.entity},
                        {failure.key},
                        {grouped(failure.attempts)},
                        {failure.reason}});
    }
    return format_table({{"TIME"}, {"NODE"}, {"ENTITY"}, {"KEY"}, {"ATTEMPTS", true}, {"REASON"}}, rows);
}

class FailuresCommand : public Command {
public:
    Usage usage() override {
        return {.name = "failures",
                .summary = "List the latest deliveries that used up their attempts",
                .flags = {timeout_flag(timeout_), json_flag(json_)},
                .examples = "  wipecast failures\n  wipecast failures --json | jq -r .node | sort | uniq -c"};
    }

    ExitCode run(const std::vector<std::string>& /*operands*/, Options options) override {
        const std::vector<Failure> failures = Broadcaster(options).failures(timeout_);
        if (failures.empty() && !json_) report_note("no failures");
        print(json_ ? format_failures_as_json(failures) : format_failures(failures));
        return ExitCode::done;
    }

private:
    std::chrono::milliseconds timeout_ = default_timeout;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_failures_command() { return std::make_unique<FailuresCommand>(); }

}  // namespace wipecast::cli
