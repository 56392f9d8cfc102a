#pragma once

// What the relay needs in the user's database. All of it is in the schema `wipecast`.

#include "lib/postgres/connection.hpp"

namespace wipecast::cli {

/// The writers' NOTIFY channel.
inline constexpr const char* outbox_channel = "wipecast_outbox";

/// Makes the parts that are missing, all or none, and locks nothing that a writer uses. Leaves another format alone.
void install_schema(detail::postgres::Connection& database);

/// Throws Unavailable unless every part is there, in our format, and this user may empty the outbox.
void check_schema(detail::postgres::Connection& database);

/// Throws Unavailable if the schema is of another format.
void check_schema_format(detail::postgres::Connection& database);

}  // namespace wipecast::cli
