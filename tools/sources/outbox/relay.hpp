#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <wipecast/broadcaster.hpp>

#include "lib/os/latch.hpp"
#include "tools/sources/outbox/database.hpp"
#include "tools/sources/outbox/outbox_table.hpp"
#include "tools/sources/outbox/periodic_task.hpp"
#include "tools/sources/outbox/watermarks.hpp"
#include "tools/sources/pump/pump.hpp"
#include "tools/sources/pump/standing_warning.hpp"

namespace wipecast::sources {

struct RelaySettings {
    std::string url{};
    bool install = false;
    std::chrono::milliseconds timeout{};  ///< The longest that the database may be silent.
    std::chrono::milliseconds poll{};     ///< How often to look for new rows.
    std::string source{};                 ///< Empty for a relay that vouches for nothing.
    std::vector<std::string> entities{};  ///< Those that writers announce in SQL.
};

/// One run of `relay`: it moves the outbox's rows to the broker, a batch at a time.
class Relay {
public:
    /// `report` gets the relay's diagnostics and its node's warnings and errors, from any thread. It takes the place of
    /// `options.on_diagnostic`. `interrupted` must outlive the relay.
    Relay(const RelaySettings& settings, const Options& options, const detail::Latch& interrupted,
          DiagnosticHandler report);

    /// Returns once `interrupted` is raised.
    /// Errors: Unavailable if it cannot start, or the outbox changes its format.
    void run();

private:
    using Clock = std::chrono::steady_clock;
    using Level = Diagnostic::Level;

    [[nodiscard]] bool prepare_database();
    void install();
    /// Returns when to call it again.
    [[nodiscard]] Clock::time_point relay_batch();
    /// Ends the claims that hold up a mark, since the relay that made them may have died.
    void take_over_claims();
    void deliver(const std::vector<OutboxRow>& rows);
    [[nodiscard]] Ticket announce(const OutboxRow& row);
    void postpone(const OutboxTable::Selection& rows, const std::string& reason);
    /// Checks the schema's format, the audience and the backlog, if they are due.
    void run_checks();
    void check_backlog();
    /// Reports a failure of the database, and returns whether there was none.
    bool try_database(const std::function<void()>& work);

    RelaySettings settings_;
    Database database_;
    OutboxTable outbox_{database_};
    Pump pump_;
    std::optional<Watermarks> watermarks_;  ///< Absent without a source.
    PeriodicTask take_over_;
    PeriodicTask sweep_;
    PeriodicTask backlog_count_;

    StandingWarning old_backlog_{pump_.reporter()};
    Clock::time_point next_checks_;
    Clock::time_point next_claim_;  ///< A claim is made by then, even if there is no new row.
};

}  // namespace wipecast::sources
