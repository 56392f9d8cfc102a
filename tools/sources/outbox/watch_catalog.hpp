#pragma once

// Reads and mends the triggers that wipecast.watch makes. Reading takes no rights, and no lock on the user's tables.
// Errors: detail::postgres::Error.

#include <compare>
#include <string>
#include <vector>

#include "tools/sources/outbox/database.hpp"

namespace wipecast::sources {

/// One call of wipecast.watch. Readers find a table by its name, so we do too.
struct Watch {
    std::string entity{};
    std::string schema{};
    std::string table{};
    std::string key_column{};

    std::strong_ordering operator<=>(const Watch&) const = default;
};

/// What the catalog says of a watched table, with its partitions and heirs.
struct WatchState {
    std::string table_oid{};   ///< Empty if nothing has that name.
    bool is_recorded = false;  ///< wipecast.watch has left a record, and wipecast.unwatch has not removed it.
    bool has_row_trigger = false;
    std::string truncate_trigger_oid{};  ///< Empty if it is missing.
    std::string member_oids{};           ///< Each has a comma before it.
    std::string fingerprint{};           ///< Changes whenever a write may have gone unannounced.
    std::string trouble{};               ///< Empty if the watch is whole.
    std::string drops{};                 ///< Statements that drop the triggers which were changed.
};

/// The watches that have a record or a row trigger. `with_remains` adds those of which only the TRUNCATE trigger is
/// left.
[[nodiscard]] std::vector<Watch> find_watches(Database& database, bool with_remains);

/// The states at one moment, in the order of `watches`.
[[nodiscard]] std::vector<WatchState> inspect_watches(Database& database, const std::vector<Watch>& watches);

/// Leaves the record that a watch lacks if revision 1 made it.
void record_watch(Database& database, const Watch& watch, const WatchState& state);

/// Makes the watch whole, if it can lock the table in a moment when nobody else has. It never queues for the lock,
/// since writers would queue behind it.
void mend_watch(Database& database, const Watch& watch, const WatchState& state);

}  // namespace wipecast::sources
