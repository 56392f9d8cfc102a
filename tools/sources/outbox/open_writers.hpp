#pragma once

#include <set>
#include <string>

#include "tools/sources/outbox/database.hpp"

namespace wipecast::sources {

/// The transactions that were writing to some tables at one moment. They are found by their locks, which a writer
/// takes before it has an id, and keeps until it is visible. Errors: detail::postgres::Error.
class OpenWriters {
public:
    /// `tables` is SQL for an array of oids.
    OpenWriters(Database& database, std::string tables);

    [[nodiscard]] bool have_ended(Database& database);

private:
    [[nodiscard]] std::set<std::string> list(Database& database) const;

    std::string tables_;
    std::set<std::string> open_;
};

}  // namespace wipecast::sources
