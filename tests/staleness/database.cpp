#include "tests/staleness/database.hpp"

#include <sqlite3.h>

#include <stdexcept>
#include <thread>

namespace wipecast::staleness {
namespace {

constexpr std::chrono::milliseconds lock_retry{2};

}  // namespace

void Database::Closer::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& directory) {
    sqlite3* connection = nullptr;
    const int opened = sqlite3_open((directory + "/data.db").c_str(), &connection);
    connection_.reset(connection);
    if (opened != SQLITE_OK) throw std::runtime_error("cannot open the database in " + directory);

    const char* setup =
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
        "CREATE TABLE IF NOT EXISTS item (key INTEGER PRIMARY KEY, version INTEGER NOT NULL)";
    while (must_retry(sqlite3_exec(connection, setup, nullptr, nullptr, nullptr))) {
        std::this_thread::sleep_for(lock_retry);
    }
    read_ = prepare("SELECT version FROM item WHERE key = ?");
    write_ =
        prepare("INSERT INTO item VALUES (?, 1) ON CONFLICT DO UPDATE SET version = version + 1 RETURNING version");
}

Version Database::read(Key key) { return run(read_, key); }
Version Database::write(Key key) { return run(write_, key); }

Database::Statement Database::prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    while (must_retry(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr))) {
        std::this_thread::sleep_for(lock_retry);
    }
    return Statement(statement);
}

Version Database::run(const Statement& statement, Key key) {
    // SQLite's own busy handler would wait with our mutex held, and so stop this process's readers.
    for (;; std::this_thread::sleep_for(lock_retry)) {
        const std::lock_guard lock(mutex_);
        sqlite3_bind_int(statement.get(), 1, key);
        Version version = 0;
        while (sqlite3_step(statement.get()) == SQLITE_ROW) version = sqlite3_column_int(statement.get(), 0);
        if (!must_retry(sqlite3_reset(statement.get()))) return version;
    }
}

bool Database::must_retry(int result) const {
    if (result == SQLITE_OK) return false;
    if (result == SQLITE_BUSY || result == SQLITE_PROTOCOL) return true;
    throw std::runtime_error(std::string("SQLite: ") + sqlite3_errmsg(connection_.get()));
}

}  // namespace wipecast::staleness
