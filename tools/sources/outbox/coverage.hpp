#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/sources/outbox/database.hpp"
#include "tools/sources/outbox/installation.hpp"
#include "tools/sources/outbox/open_writers.hpp"
#include "tools/sources/outbox/watches.hpp"
#include "tools/sources/pump/pump.hpp"
#include "tools/sources/pump/standing_warning.hpp"

namespace wipecast::sources {

/// Decides which entities the relay vouches for, and tells the pump's source of each gap.
/// Errors: detail::postgres::Error.
class OutboxCoverage {
public:
    /// Writers announce `announced` in SQL, so those need no watch. Errors: InvalidInput for one that cannot be
    /// guarded.
    OutboxCoverage(Database& database, Pump& pump, std::vector<std::string> announced);

    /// Reads the catalog. A mark may be vouched for only after a look that began after it was taken.
    void look();
    /// Looks again if the outbox is not the one of the last look.
    void look_at_outbox();
    /// Tries to restore the functions and triggers that the last look found broken. Returns whether there were any.
    bool mend();
    /// Suspends every entity until the reason is empty again. Deleting the refused row is thus a gap.
    void set_refusal(const std::string& reason);
    /// Every entity may have missed an event.
    void note_gap();

    [[nodiscard]] const Installation& installation() const { return installation_; }

private:
    struct Told {
        std::optional<std::string> fingerprint{};  ///< Absent unless the entity is covered.
        StandingWarning warning;
    };

    void look_at_functions(const std::string& fingerprint);
    [[nodiscard]] std::string common_trouble() const;
    void tell_source();
    void tell_source(const std::string& entity, const EntityFeed& feed);

    Database& database_;
    Pump& pump_;
    std::vector<std::string> announced_;
    Watches watches_{database_, pump_.reporter()};
    Installation installation_;
    std::map<std::string, EntityFeed> feeds_;
    std::string function_trouble_;
    std::optional<OpenWriters> old_writers_;  ///< They may have run a function as it was before a change.
    std::string refusal_;
    std::map<std::string, Told> told_;
    StandingWarning cannot_restore_{pump_.reporter()};
    StandingWarning nothing_watched_{pump_.reporter()};
};

}  // namespace wipecast::sources
