#include <unistd.h>

#include <wipecast/wipecast.hpp>

#include "tools/cli/announce/sender.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/receipt_checks.hpp"
#include "tools/cli/input/event_file.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

class AnnounceCommand : public Command {
public:
    Usage usage() override {
        const Flag wait{"--wait", "STATE", "Wait until accepted, or until settled (the default)",
                        [this](const std::string& state) {
                            if (state != "accepted" && state != "settled") {
                                throw InvalidInput("unknown state " + quote(state) + "; use accepted or settled");
                            }
                            settings_.until_settled = state == "settled";
                        }};
        return {.name = "announce",
                .operands = "ENTITY ACTION KEY | --file FILE | -",
                .max_operands = 3,
                .summary = "Tell every node to drop its copy of a key",
                .flags = {text_flag("--file", "FILE",
                                    "Read events from JSON Lines, a JSON array, CSV or TSV; - is stdin", file_),
                          wait, timeout_flag(settings_.timeout), checks_.strict_flag(), checks_.min_nodes_flag(),
                          json_flag(settings_.json)},
                .examples = R"(  wipecast announce cube update sales
  wipecast announce cube drop sales --strict --min-nodes 3
  wipecast announce --file changes.csv
  tail -f changes.jsonl | wipecast announce -
  wipecast announce cube update -- -key-with-a-dash

ACTION is create, update or drop. Settled means that no fresh node can still serve the old value.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (checks_.any() && !settings_.until_settled) {
            throw InvalidInput("--strict and --min-nodes need a settled receipt; leave out --wait accepted");
        }
        return checks_.judge(send(operands, options));
    }

private:
    [[nodiscard]] Tally send(const std::vector<std::string>& operands, const Options& options) const {
        if (!file_.empty() && !operands.empty())
            throw InvalidInput("give either ENTITY ACTION KEY or --file, not both");
        if (file_ == "-" || (operands.size() == 1 && operands[0] == "-")) return send_stream(options);
        if (!file_.empty()) return send_file(options);
        if (operands.size() != 3) {
            throw InvalidInput("announce needs ENTITY ACTION KEY, such as \"cube update sales\", or --file FILE");
        }
        check_entity(operands[0]);
        const Action action = parse_action(operands[1]);
        check_key(operands[2]);
        Sender sender(options, settings_);
        return sender.send([&] { sender.announce(operands[0], action, operands[2]); }, 1);
    }

    [[nodiscard]] Tally send_file(const Options& options) const {
        show_progress("checking the file");
        const EventFile file = checked_file();
        show_progress("");
        if (file.count() == 0) report_warning(quote(file_) + " holds no events");
        Sender sender(options, settings_);
        return sender.send([&] { file.read(sink_into(sender)); }, file.count());
    }

    [[nodiscard]] EventFile checked_file() const {
        try {
            return EventFile(file_);
        } catch (const InvalidInput& error) {
            throw InvalidInput(std::string(error.what()) + "; nothing was announced", error.code());
        }
    }

    [[nodiscard]] Tally send_stream(const Options& options) const {
        if (isatty(STDIN_FILENO) == 1) report_note("type events such as cube,update,sales; end with Ctrl-D");
        Sender sender(options, settings_);
        return sender.send([&] { read_event_stream(STDIN_FILENO, sink_into(sender)); });
    }

    static InputSink sink_into(Sender& sender) {
        return [&sender](const InputEvent& event) { sender.announce(event.entity, event.action, event.key); };
    }

    SendSettings settings_{.timeout = default_timeout};
    std::string file_;
    ReceiptChecks checks_;
};

}  // namespace

std::unique_ptr<Command> make_announce_command() { return std::make_unique<AnnounceCommand>(); }

}  // namespace wipecast::cli
