#pragma once

#include <map>
#include <string>
#include <vector>

#include <wipecast/diagnostic.hpp>

#include "tools/sources/outbox/database.hpp"
#include "tools/sources/outbox/watch_catalog.hpp"

namespace wipecast::sources {

/// All the watched tables of one entity.
struct EntityFeed {
    std::string fingerprint{};
    std::string trouble{};
};

/// The watches that this relay has seen. One that has no record can vanish from the catalog, so each is
/// remembered by its table's name until it is unwatched. Errors: detail::postgres::Error.
class Watches {
public:
    Watches(Database& database, DiagnosticHandler report);

    /// Takes up new and removed watches. Returns the entities that have a table.
    [[nodiscard]] std::map<std::string, EntityFeed> look();
    /// Tries to mend those that the last look found broken, and to record the others. The next look tells how it went.
    void mend();
    /// SQL for the oids of all the tables of the last look.
    [[nodiscard]] std::string sql_for_tables() const;

private:
    struct Known {
        WatchState state{};
        // These are from the last look that found the row trigger.
        std::string table_oid{};
        std::string truncate_trigger_oid{};
        bool was_recorded = false;
        bool has_tried_to_record = false;
        std::string mend_failure{};

        /// Without a record, the sign of an unwatch is that both triggers have left a table that stays.
        [[nodiscard]] bool was_unwatched() const;
    };

    Database& database_;
    DiagnosticHandler report_;
    std::map<Watch, Known> known_;
    bool has_looked_ = false;
};

}  // namespace wipecast::sources
