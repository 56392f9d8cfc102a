#include <algorithm>
#include <chrono>
#include <utility>

#include <wipecast/wipecast.hpp>

#include "lib/json/forms.hpp"
#include "tools/cli/announce/tally.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/interruptions.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

class SyncCommand : public Command {
public:
    Usage usage() override {
        return {.name = "sync",
                .operands = "ENTITY...",
                .max_operands = any_number,
                .summary = "Wait until no cache can serve what was overwritten before now",
                .flags = {timeout_flag(timeout_),
                          switch_flag("--strict", "Exit 3 if a source lags or a node was fenced or absent", strict_),
                          json_flag(json_)},
                .examples = R"(  wipecast sync product --strict
  psql -f reprice.sql && wipecast sync product price

Each ENTITY needs a [[guard]] in the broker's configuration. If its source is dead, the sync settles once every cache
of the entity is bypassed.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (operands.empty()) throw InvalidInput("sync needs an ENTITY, such as \"product\"");
        const auto start = Clock::now();
        Broadcaster node(options);
        const Receipt receipt = await(node.sync(operands), options.broker);
        const auto elapsed = Clock::now() - start;
        node.close(std::chrono::milliseconds(0));

        if (json_) print(detail::json_line_of_sync(receipt, std::chrono::round<std::chrono::milliseconds>(elapsed)));
        if (receipt.state == Receipt::State::refused) throw Error("refused: " + receipt.reason, Code::refused);
        if (!receipt.settled()) throw Unavailable(receipt.reason, receipt.code);
        Tally tally;
        tally.add(receipt);
        if (!json_) print(format_tally(tally, elapsed));
        return judge(receipt, describe_absent(tally));
    }

private:
    using Clock = std::chrono::steady_clock;

    /// If the receipt is not final, its reason and code say why we gave up.
    [[nodiscard]] Receipt await(const Ticket& ticket, const std::string& broker) const {
        constexpr std::chrono::milliseconds slice{250};
        const detail::Latch& interrupted = catch_interruptions();
        const auto deadline = Clock::now() + timeout_;
        for (bool explained = false;; explained = true) {
            Receipt receipt =
                ticket.wait(std::min(slice, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now())));
            if (receipt.state != Receipt::State::queued && receipt.state != Receipt::State::accepted) return receipt;
            // Of several brokers, another may yet take this node.
            const bool rejected = receipt.code == Code::rejected || receipt.code == Code::key_required;
            if (rejected && broker.find(',') == std::string::npos) return receipt;
            if (receipt.reason.empty())
                receipt.reason = "a source has yet to vouch, or a node to catch up or lose its lease";
            if (interrupted.raised()) {
                receipt.reason = "interrupted";
                receipt.code = Code::closed;
                return receipt;
            }
            if (Clock::now() >= deadline) {
                receipt.reason = "not settled within " + format_duration(timeout_) + ": " + receipt.reason;
                if (receipt.code == Code::none) receipt.code = Code::timed_out;
                return receipt;
            }
            if (!explained) report_note("waiting: " + receipt.reason);
        }
    }

    [[nodiscard]] ExitCode judge(const Receipt& receipt, const std::string& absent) const {
        if (strict_ && !absent.empty()) {
            report_error("--strict: " + absent);
            return ExitCode::check_failed;
        }
        const bool lags = receipt.code == Code::source_lagging;
        if (strict_ && (lags || !receipt.stragglers.empty())) {
            report_error("--strict: " +
                         (lags ? receipt.reason : counted(receipt.stragglers.size(), "node") + " fenced"));
            return ExitCode::check_failed;
        }
        if (lags) report_warning(receipt.reason + "; its caches are bypassed until it does");
        return ExitCode::done;
    }

    std::chrono::milliseconds timeout_ = default_timeout;
    bool strict_ = false;
    bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_sync_command() { return std::make_unique<SyncCommand>(); }

}  // namespace wipecast::cli
