#pragma once

// What every entity's events pass through: the server, the outbox, and the functions that fill it.
// Errors: detail::postgres::Error.

#include <string>

#include "tools/sources/outbox/database.hpp"

namespace wipecast::sources {

struct Installation {
    std::string outbox{};     ///< A fingerprint. It changes when rows may have been lost, or ids begun again.
    std::string functions{};  ///< A fingerprint. It changes when a function does, even if that is undone.
    std::string trouble{};    ///< Why the outbox may not show every commit; empty if it does.
    bool ids_rise = false;    ///< Each new row takes the next id of one sequence.
};

[[nodiscard]] Installation inspect_installation(Database& database);

/// Why the functions cannot be relied on; empty if each is as a revision that we know made it.
[[nodiscard]] std::string find_function_trouble(Database& database);

}  // namespace wipecast::sources
