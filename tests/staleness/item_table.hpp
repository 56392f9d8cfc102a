#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "tests/staleness/journal.hpp"

struct pg_conn;

namespace wipecast::staleness {

/// A client of the table `item` in PostgreSQL: a version for each key, at first 0. Safe from any thread.
/// It connects at first use, and again after a failure. While the server is frozen, it waits.
/// Errors: DatabaseDown. A write may then have committed all the same.
class ItemTable {
public:
    static constexpr const char* schema =
        "CREATE TABLE item (key integer PRIMARY KEY, version integer NOT NULL);"
        "INSERT INTO item SELECT generate_series(0, 255), 0";

    explicit ItemTable(std::string url) : url_(std::move(url)) {}

    [[nodiscard]] Version read(Key key) { return run("read", key); }
    /// Commits the key's next version, and returns it.
    Version write(Key key) { return run("write", key); }

private:
    void connect();
    Version run(const char* statement, Key key);

    std::string url_;
    std::mutex mutex_;
    std::shared_ptr<pg_conn> connection_;
    Clock::time_point next_attempt_;
};

}  // namespace wipecast::staleness
