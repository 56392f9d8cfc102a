#pragma once

#include <cstdint>
#include <string>

#include "tools/cli/announce/tally.hpp"
#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {

/// `--strict` and `--min-nodes`, which `announce` and `reset` share.
class ReceiptChecks {
public:
    Flag strict_flag() { return switch_flag("--strict", "Exit 3 if a node was reset, fenced or absent", strict_); }
    Flag min_nodes_flag() {
        return count_flag("--min-nodes", "Exit 3 if fewer than N nodes applied an event", min_nodes_);
    }

    [[nodiscard]] bool any() const { return strict_ || min_nodes_ != 0; }

    /// Reports a check that fails.
    [[nodiscard]] ExitCode judge(const Tally& tally) const {
        const std::string shortfall = shortfall_of(tally);
        if (shortfall.empty()) return ExitCode::done;
        report_error(shortfall);
        return ExitCode::check_failed;
    }

private:
    /// Why a check that was asked for failed, or nothing.
    [[nodiscard]] std::string shortfall_of(const Tally& tally) const {
        if (strict_ && !tally.stragglers.empty()) {
            if (const std::string absent = describe_absent(tally); !absent.empty()) return "--strict: " + absent;
            return "--strict: " + counted(tally.stragglers.size(), "node") + " reset or fenced";
        }
        if (any() && tally.undetailed != 0) {
            return std::string(strict_ ? "--strict" : "--min-nodes") + " cannot be checked: " + tally.lack_of_detail;
        }
        const std::uint64_t applied = tally.fewest_applied.value_or(0);
        if (tally.events == 0 || applied >= min_nodes_) return "";
        return "--min-nodes " + std::to_string(min_nodes_) + ": " + counted(applied, "node") + " applied " +
               (tally.events == 1 ? "the event" : "one of the events");
    }

    bool strict_ = false;
    std::uint64_t min_nodes_ = 0;
};

}  // namespace wipecast::cli
