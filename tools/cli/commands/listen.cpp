#include <optional>
#include <utility>

#include <wipecast/wipecast.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/listening_flags.hpp"
#include "tools/cli/listen/listening.hpp"
#include "tools/cli/listen/shell_command.hpp"
#include "tools/cli/output/console.hpp"

namespace wipecast::cli {
namespace {

class ShellRecipient : public Recipient {
public:
    ShellRecipient(std::string text, bool output_to_stderr) : command_(std::move(text), output_to_stderr) {}

    void take(const Broadcaster& /*node*/, const Event& event) override {
        command_.run({"event", event.entity, to_string(event.action), event.key});
    }
    void take(const Broadcaster& /*node*/, const Reset& reset) override {
        command_.run({"reset", reset.entity, "", ""});
    }
    void stop() override { command_.stop(); }

private:
    ShellCommand command_;
};

class ListenCommand : public Command {
public:
    Usage usage() override {
        return {.name = "listen",
                .operands = "[ENTITY...]",
                .max_operands = any_number,
                .summary = "Print the events of some entities, or of all, as they come",
                .flags = {text_flag("--name", "NAME", "This node's name in status and receipts", settings_.name),
                          count_flag("--count", "End after N events", settings_.count),
                          switch_flag("--observe", "Hold no lease, so that no announcement waits for this node",
                                      settings_.observe),
                          text_flag("--exec", "COMMAND", "Run a shell command for each event and reset", exec_),
                          durable_flag(settings_), collapse_flag(settings_), json_flag(settings_.json)},
                .examples = R"(  wipecast listen cube user
  wipecast listen --observe --json
  wipecast listen route --name edge-1 --durable --exec 'nginx -s reload'
  wipecast listen page --name edge-2 --durable --exec './purge "$WIPECAST_TYPE" "$WIPECAST_KEY"'

The command finds WIPECAST_TYPE (event or reset), WIPECAST_ENTITY, WIPECAST_ACTION and WIPECAST_KEY in its
environment. If it fails it is run again, and after the broker's retry limit it is run for a reset instead.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        for (const std::string& entity : operands) check_entity(entity);
        check_listening(settings_, operands);
        if (!exec_.empty() && !settings_.durable) {
            report_warning(
                "without --durable, the command is never run for events that come while this is stopped, and nothing "
                "tells");
        }
        std::optional<ShellRecipient> shell;
        if (!exec_.empty()) shell.emplace(exec_, settings_.json);
        Listening(settings_, options, shell ? &*shell : nullptr)
            .run(operands, settings_.observe ? "observing" : "listening to");
        return ExitCode::done;
    }

private:
    ListenSettings settings_;
    std::string exec_;
};

}  // namespace

std::unique_ptr<Command> make_listen_command() { return std::make_unique<ListenCommand>(); }

}  // namespace wipecast::cli
