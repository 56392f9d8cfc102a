#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "tools/sources/follow/catalog.hpp"
#include "tools/sources/follow/server.hpp"
#include "tools/sources/follow/settings.hpp"
#include "tools/sources/pump/pump.hpp"
#include "tools/sources/pump/standing_warning.hpp"

namespace wipecast::sources {

/// Keeps the source's coverage in step with the tables: it surveys them, has the publication repaired if that is
/// allowed, and tells the broker and the user which entities cannot be vouched for. Errors: detail::postgres::Error.
class TableWatch {
public:
    TableWatch(const FollowSettings& settings, Server& server, Catalog& catalog, Pump& pump);

    /// The survey is from after any repair. A repair that fails is reported, and tried again in a later call.
    [[nodiscard]] Survey survey_and_repair(std::chrono::milliseconds lock_timeout);
    /// Covers the entities that have no trouble, and suspends the others. One whose fingerprint has changed is covered
    /// anew, which is a gap.
    void cover(const Survey& survey);

    void suspend_all(const std::string& reason);
    /// Suspends all, naming the transaction that holds up our start.
    void report_wait_for_writers();

    /// The entity's trouble with its remedy, or nothing.
    [[nodiscard]] std::string explain(const EntitySurvey& entity) const;
    [[nodiscard]] const std::vector<std::string>& entities() const { return catalog_->entities(); }

private:
    using Clock = std::chrono::steady_clock;

    struct Coverage {
        StandingWarning trouble;
        std::string fingerprint{};  ///< Empty while the entity is suspended.
    };

    const FollowSettings* settings_;
    Server* server_;
    Catalog* catalog_;
    Pump* pump_;
    std::vector<Coverage> coverage_;  ///< By EntityIndex.
    StandingWarning repair_trouble_{pump_->reporter()};
    StandingWarning waiting_{pump_->reporter()};
    Clock::time_point next_repair_;
};

}  // namespace wipecast::sources
