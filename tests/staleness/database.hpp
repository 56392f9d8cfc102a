#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "tests/staleness/journal.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace wipecast::staleness {

/// The SQLite file that the nodes share: a version for each key, at first 0. Safe from any thread.
/// While another process holds the write lock, `write` waits and `read` does not.
class Database {
public:
    explicit Database(const std::string& directory);

    [[nodiscard]] Version read(Key key);
    /// Commits the key's next version, and returns it.
    Version write(Key key);

private:
    struct Closer {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };
    using Statement = std::unique_ptr<sqlite3_stmt, Closer>;

    Statement prepare(const char* sql);
    Version run(const Statement& statement, Key key);
    /// Throws unless the result is a success, or another process was in the way.
    [[nodiscard]] bool must_retry(int result) const;

    std::mutex mutex_;
    std::unique_ptr<sqlite3, Closer> connection_;
    Statement read_;
    Statement write_;
};

}  // namespace wipecast::staleness
