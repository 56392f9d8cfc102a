#include <wipecast/wipecast.hpp>

#include "tools/cli/announce/sender.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/receipt_checks.hpp"

namespace wipecast::cli {
namespace {

class ResetCommand : public Command {
public:
    Usage usage() override {
        return {.name = "reset",
                .operands = "ENTITY",
                .max_operands = 1,
                .summary = "Tell every node to drop everything of an entity",
                .flags = {timeout_flag(settings_.timeout), checks_.strict_flag(), checks_.min_nodes_flag(),
                          json_flag(settings_.json)},
                .examples = "  wipecast reset cube\n  wipecast reset all      Every entity, on every node"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (operands.empty()) throw InvalidInput("reset needs an ENTITY; \"all\" means every one");
        check_entity(operands[0]);
        Sender sender(options, settings_);
        return checks_.judge(sender.send([&] { sender.announce_reset(operands[0]); }, 1));
    }

private:
    SendSettings settings_{.timeout = default_timeout};
    ReceiptChecks checks_;
};

}  // namespace

std::unique_ptr<Command> make_reset_command() { return std::make_unique<ResetCommand>(); }

}  // namespace wipecast::cli
