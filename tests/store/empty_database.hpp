#pragma once

#include "tests/support/postgres_process.hpp"

namespace wipecast::test {

/// One server for the whole program, with no store in it.
inline const PostgresProcess& empty_database() {
    static const PostgresProcess server;
    server.sql("DROP SCHEMA IF EXISTS wipecast_store CASCADE");
    return server;
}

}  // namespace wipecast::test
