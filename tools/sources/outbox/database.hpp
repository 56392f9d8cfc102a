#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "lib/postgres/connection.hpp"

namespace wipecast::sources {

/// The user's database, perhaps behind a pool that gives our session to another client after each transaction. So
/// nothing may outlast a transaction: no plain SET, LISTEN, named statement or session lock.
/// Errors: detail::postgres::Error.
class Database {
public:
    /// Errors: InvalidInput for a malformed URL.
    Database(const std::string& url, std::chrono::milliseconds patience);

    /// Sends a whole transaction as one message, so a relay that freezes leaves none open. Only pg_catalog is on the
    /// search path. Returns the rows of the last statement, whose columns must be text.
    detail::postgres::Rows run(const std::string& statements);
    /// Such as "10:20:10,14". It changes whenever a transaction that wrote has ended, and costs almost nothing.
    [[nodiscard]] std::string snapshot();

    [[nodiscard]] const std::string& name() const { return connection_.name(); }

private:
    detail::postgres::Connection connection_;
    std::string local_settings_;
};

[[nodiscard]] std::string sql_for_bigint(std::int64_t number);
/// It travels as hex, so no text can end a quotation around it.
[[nodiscard]] std::string sql_for_text(const std::string& utf8);

/// Errors: InvalidInput.
[[nodiscard]] std::int64_t parse_bigint(std::string_view text);

}  // namespace wipecast::sources
