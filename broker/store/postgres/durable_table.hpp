#pragma once

// The table of durable nodes, which a PostgreSQL store gets with its first.

#include "broker/core/record.hpp"
#include "lib/postgres/connection.hpp"

namespace wipecast::detail::postgres {

/// Makes the table if it is missing, and raises the store's format with it.
void make_durable_table(Connection& connection);

/// Adds the durable nodes to a log whose run has just begun; or says there why we could not keep any.
/// Returns whether the table exists.
bool read_durables(Connection& connection, RecoveredLog& log);

}  // namespace wipecast::detail::postgres
