#include <poll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <optional>
#include <utility>

#include <wipecast/wipecast.hpp>

#include "tools/cli/command.hpp"
#include "tools/cli/console.hpp"
#include "tools/cli/latch.hpp"
#include "tools/cli/listen_output.hpp"
#include "tools/cli/shell_command.hpp"
#include "tools/cli/wording.hpp"

namespace wipecast::cli {
namespace {

struct ListenSettings {
    std::string name{};
    std::string exec{};
    std::uint64_t count = 0;  ///< 0: no end.
    bool observe = false;
    bool json = false;
};

/// One run of `listen`, from connecting to leaving the cluster.
class Listening {
public:
    Listening(const ListenSettings& settings, const Options& options)
        : settings_(settings),
          broker_(options.broker),
          output_(settings.json, interrupted_, ended_),
          node_(completed(options)) {
        if (!settings.exec.empty()) command_.emplace(settings.exec, settings.json);
    }

    void run(const std::vector<std::string>& entities) {
        Subscription subscription;
        // Subscribing before the broker is reached would begin with a reset of what we never held.
        if (wait_until_fresh("waiting for a broker at " + broker_)) {
            subscription = node_.watch(
                entities, [this](const Event& event) { on_event(event); },
                [this](const Reset& reset) { on_reset(reset); });
            if (wait_until_fresh("reached " + broker_ + ", but not yet subscribed and fresh")) {
                output_.ready((settings_.observe ? "observing " : "listening to ") +
                              (entities.empty() ? "every entity" : joined(entities, 8)) + " at " + broker_);
            }
        }
        while (!should_end(-1)) {
        }
        output_.stop_showing_freshness();
        if (command_) command_->stop();
        node_.close();
        subscription.cancel();
        output_.flush();
    }

private:
    Options completed(Options options) {
        options.name = settings_.name;
        options.observer = settings_.observe;
        options.on_diagnostic = report_diagnostic;
        options.on_freshness = [this](const Freshness& freshness) { output_.freshness(freshness); };
        return options;
    }

    /// Returns false if it is time to end instead.
    bool wait_until_fresh(const std::string& why_slow) {
        constexpr std::chrono::milliseconds slice{50};
        constexpr int slices_before_saying_why = 20;
        for (std::uint64_t slices = 1; !node_.wait_fresh(slice); ++slices) {
            if (should_end(0)) return false;
            if (slices == slices_before_saying_why) report_note(why_slow);
        }
        return true;
    }

    bool should_end(int wait_ms) {
        // With no events asked for, stdout reports only that its reader has gone.
        std::array<pollfd, 3> watched{
            {{interrupted_.descriptor(), POLLIN, 0}, {ended_.descriptor(), POLLIN, 0}, {STDOUT_FILENO, 0, 0}}};
        return poll(watched.data(), watched.size(), wait_ms) > 0;
    }

    void on_event(const Event& event) {
        execute({"event", event.entity, to_string(event.action), event.key});
        if (!output_.event(event)) leave_unapplied();
        if (++events_ == settings_.count) leave();
    }

    void on_reset(const Reset& reset) {
        execute({"reset", reset.entity, "", ""});
        if (!output_.reset(reset)) leave_unapplied();
    }

    void execute(const ShellValues& values) {
        if (!command_) return;
        output_.flush();  // The command may write to stdout too.
        command_->run(values);
    }

    void leave() {
        output_.stop_showing_freshness();
        node_.close();
        ended_.raise();
    }

    [[noreturn]] void leave_unapplied() {
        leave();
        throw Error("standard output takes no more");
    }

    ListenSettings settings_;
    std::string broker_;
    const Latch& interrupted_ = catch_interruptions();
    Latch ended_;
    ListenOutput output_;
    std::optional<ShellCommand> command_;
    std::uint64_t events_ = 0;
    Broadcaster node_;  ///< Last, since its threads use the rest.
};

class ListenCommand : public Command {
public:
    Usage usage() override {
        return {
            .name = "listen",
            .operands = "[ENTITY...]",
            .max_operands = any_number,
            .summary = "Print the events of some entities, or of all, as they come",
            .flags = {text_flag("--name", "NAME", "This node's name in status and receipts", settings_.name),
                      count_flag("--count", "End after N events", settings_.count),
                      switch_flag("--observe", "Hold no lease, so that no announcement waits for this node",
                                  settings_.observe),
                      text_flag("--exec", "COMMAND", "Run a shell command for each event and reset", settings_.exec),
                      json_flag(settings_.json)},
            .examples = R"(  wipecast listen cube user
  wipecast listen --observe --json
  wipecast listen route --name edge-1 --exec 'nginx -s reload'
  wipecast listen page --exec './purge "$WIPECAST_TYPE" "$WIPECAST_KEY"'

The command finds WIPECAST_TYPE (event or reset), WIPECAST_ENTITY, WIPECAST_ACTION and WIPECAST_KEY in its
environment. If it fails it is run again, and after the broker's retry limit it is run for a reset instead.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        for (const std::string& entity : operands) check_entity(entity);
        Listening(settings_, options).run(operands);
        return ExitCode::done;
    }

private:
    ListenSettings settings_;
};

}  // namespace

std::unique_ptr<Command> make_listen_command() { return std::make_unique<ListenCommand>(); }

}  // namespace wipecast::cli
