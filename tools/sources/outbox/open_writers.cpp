#include "tools/sources/outbox/open_writers.hpp"

#include <utility>

namespace wipecast::sources {

OpenWriters::OpenWriters(Database& database, std::string tables) : tables_(std::move(tables)), open_(list(database)) {}

bool OpenWriters::have_ended(Database& database) {
    if (open_.empty()) return true;
    std::set<std::string> now = list(database);
    // PREPARE TRANSACTION gives a transaction another name, so a prepared one may be any of ours.
    std::erase_if(now, [&](const std::string& writer) { return writer != "prepared" && !open_.contains(writer); });
    open_ = std::move(now);
    return open_.empty();
}

std::set<std::string> OpenWriters::list(Database& database) const {
    const auto found = database.run(R"(
        SELECT CASE WHEN pid IS NULL THEN 'prepared' ELSE virtualtransaction END FROM pg_locks
        WHERE database = (SELECT oid FROM pg_database WHERE datname = current_database()) AND
              mode = 'RowExclusiveLock' AND relation = ANY ()" +
                                    tables_ + ")");
    std::set<std::string> writers;
    for (int row = 0; row < found.size(); ++row) writers.insert(found.text(row, 0));
    return writers;
}

}  // namespace wipecast::sources
