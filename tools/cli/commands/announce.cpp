#include <unistd.h>

#include <wipecast/wipecast.hpp>

#include "tools/cli/announce/sender.hpp"
#include "tools/cli/commands/command.hpp"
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
                          wait, timeout_flag(settings_.timeout),
                          switch_flag("--strict", "Exit 3 if a node was reset, fenced or absent", strict_),
                          count_flag("--min-nodes", "Exit 3 if fewer than N nodes applied an event", min_nodes_),
                          json_flag(settings_.json)},
                .examples = R"(  wipecast announce cube update sales
  wipecast announce cube drop sales --strict --min-nodes 3
  wipecast announce --file changes.csv
  tail -f changes.jsonl | wipecast announce -
  wipecast announce cube update -- -key-with-a-dash

ACTION is create, update or drop. Settled means that no fresh node can still serve the old value.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if ((strict_ || min_nodes_ != 0) && !settings_.until_settled) {
            throw InvalidInput("--strict and --min-nodes need a settled receipt; leave out --wait accepted");
        }
        const std::string shortfall = shortfall_of(send(operands, options));
        if (shortfall.empty()) return ExitCode::done;
        report_error(shortfall);
        return ExitCode::check_failed;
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

    /// Why a check that was asked for failed, or nothing.
    [[nodiscard]] std::string shortfall_of(const Tally& tally) const {
        if (strict_ && !tally.stragglers.empty()) {
            if (const std::string absent = describe_absent(tally); !absent.empty()) return "--strict: " + absent;
            return "--strict: " + counted(tally.stragglers.size(), "node") + " reset or fenced";
        }
        if ((strict_ || min_nodes_ != 0) && tally.undetailed != 0) {
            return std::string(strict_ ? "--strict" : "--min-nodes") + " cannot be checked: " + tally.lack_of_detail;
        }
        const std::uint64_t applied = tally.fewest_applied.value_or(0);
        if (tally.events == 0 || applied >= min_nodes_) return "";
        return "--min-nodes " + std::to_string(min_nodes_) + ": " + counted(applied, "node") + " applied " +
               (tally.events == 1 ? "the event" : "one of the events");
    }

    SendSettings settings_{.timeout = default_timeout};
    std::string file_;
    bool strict_ = false;
    std::uint64_t min_nodes_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_announce_command() { return std::make_unique<AnnounceCommand>(); }

}  // namespace wipecast::cli
