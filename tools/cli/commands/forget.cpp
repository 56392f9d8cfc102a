#include <wipecast/wipecast.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

class ForgetCommand : public Command {
public:
    Usage usage() override {
        return {.name = "forget",
                .operands = "NAME",
                .max_operands = 1,
                .summary = "Have the broker forget a durable node whose cache is gone for good",
                .flags = {timeout_flag(timeout_)},
                .examples = R"(  wipecast forget edge-1

Stop the node first. Receipts and status then no longer name it, even if its cache still serves.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (operands.empty() || operands[0].empty()) throw InvalidInput("forget needs the NAME of a durable node");
        Broadcaster(options).forget(operands[0], timeout_);
        report_note("forgot " + quote(operands[0]));
        return ExitCode::done;
    }

private:
    std::chrono::milliseconds timeout_ = default_timeout;
};

}  // namespace

std::unique_ptr<Command> make_forget_command() { return std::make_unique<ForgetCommand>(); }

}  // namespace wipecast::cli
