#include "tests/staleness/item_table.hpp"

#include <libpq-fe.h>

#include <utility>

#include "tests/staleness/workload.hpp"

namespace wipecast::staleness {
namespace {

using QueryResult = std::unique_ptr<PGresult, decltype(&PQclear)>;

/// A server that is starting forks for each attempt, and would be slowed by one for each read.
constexpr std::chrono::milliseconds reconnect_pause{100};

}  // namespace

void ItemTable::connect() {
    if (Clock::now() < next_attempt_) throw DatabaseDown();
    next_attempt_ = Clock::now() + reconnect_pause;
    std::shared_ptr<PGconn> connection(PQconnectdb(url_.c_str()), PQfinish);
    PQsetNoticeProcessor(connection.get(), [](void*, const char*) {}, nullptr);
    const QueryResult prepared(
        PQexec(connection.get(),
               "PREPARE read AS SELECT version FROM item WHERE key = $1;"
               "PREPARE write AS UPDATE item SET version = version + 1 WHERE key = $1 RETURNING version"),
        PQclear);
    if (PQresultStatus(prepared.get()) != PGRES_COMMAND_OK) throw DatabaseDown();
    connection_ = std::move(connection);
}

Version ItemTable::run(const char* statement, Key key) {
    const std::lock_guard lock(mutex_);
    if (!connection_) connect();
    const std::string text = std::to_string(key);
    const char* const parameter = text.c_str();
    // This returns only when the server is ready for the next query, by when a commit is visible.
    const QueryResult rows(PQexecPrepared(connection_.get(), statement, 1, &parameter, nullptr, nullptr, 0), PQclear);
    if (PQresultStatus(rows.get()) != PGRES_TUPLES_OK || PQstatus(connection_.get()) != CONNECTION_OK) {
        connection_.reset();
        throw DatabaseDown();
    }
    return static_cast<Version>(std::stoul(PQgetvalue(rows.get(), 0, 0)));
}

}  // namespace wipecast::staleness
