#pragma once

#include <string>

#include "lib/os/clock.hpp"
#include "lib/postgres/connection.hpp"

namespace wipecast::detail::postgres {

/// SQL for a text that changes when the database is a promoted replica, was recovered to a point in time, or was
/// loaded from a dump. Any of those may lack what was once committed.
inline constexpr const char* lineage_sql = R"(concat_ws('/',
    (SELECT system_identifier FROM pg_control_system()), left(pg_walfile_name(pg_current_wal_lsn()), 8),
    (SELECT oid FROM pg_database WHERE datname = current_database()), 'wipecast_store.state'::regclass::oid))";

/// What the log's lineage is set to, so that the next run begins a new history.
inline constexpr const char* new_history_asked = "new history";
inline constexpr const char* found_gone_back = "gone back";

[[nodiscard]] Connection connect_as_store(const std::string& url, Millis patience);

/// Throws Unavailable, with the remedy, if we may not call what the lineage and the leader lease need.
void check_functions(Connection& connection);
/// Whether the same request may work later, with nothing changed but the database's health.
[[nodiscard]] bool may_pass(const Error& error);

/// Throws Unavailable if the schema is of a newer format.
void check_format(Connection& connection);
/// Makes the schema if it is missing or empty. Throws Unavailable, and leaves it untouched, if it is not ours.
void make_or_check_schema(Connection& connection);

}  // namespace wipecast::detail::postgres
