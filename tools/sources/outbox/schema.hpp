#pragma once

// Installs and checks what the relay needs in the user's database. All of it is in the schema `wipecast`.

#include <cstdint>

#include "tools/sources/outbox/database.hpp"

namespace wipecast::sources {

enum class Replace : std::uint8_t { older_functions, all_functions };

/// Makes the parts that are missing and replaces those of an older revision, all or none. It locks nothing that a
/// writer uses, and leaves another format alone. `all_functions` replaces those of our revision too.
void install_schema(Database& database, Replace replace = Replace::older_functions);

[[nodiscard]] std::int64_t installed_revision(Database& database);

/// Whether the schema is of our format, but an older revision.
[[nodiscard]] bool is_schema_outdated(Database& database);

/// Throws Unavailable unless every part is there, in our format, and this user may empty the outbox.
void check_schema(Database& database);

/// Throws Unavailable if the schema is of another format.
void check_schema_format(Database& database);

}  // namespace wipecast::sources
