#include "tools/sources/outbox/database.hpp"

#include <charconv>

#include <boost/algorithm/hex.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::sources {
namespace {

// A queue's statistics are always out of date, so the planner is left only index scans. The TCP timeout keeps the
// server from holding a snapshot for an answer that a vanished relay never takes.
constexpr const char* relay_settings =
    "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL jit = off; "
    "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off; "
    "SET LOCAL tcp_user_timeout = 5000; SET LOCAL quote_all_identifiers = off; ";

}  // namespace

Database::Database(const std::string& url, std::chrono::milliseconds patience)
    : connection_({.url = url, .application = "wipecast relay", .patience = patience, .leave_session_alone = true}),
      local_settings_(relay_settings + ("SET LOCAL statement_timeout = " + std::to_string(patience.count())) +
                      "; SET LOCAL lock_timeout = " + std::to_string(patience.count()) + ";\n") {}

detail::postgres::Rows Database::run(const std::string& statements) {
    return connection_.script(local_settings_ + statements);
}

std::string Database::snapshot() {
    return connection_.script("SELECT pg_catalog.txid_current_snapshot()::pg_catalog.text").text(0, 0);
}

std::string sql_for_bigint(std::int64_t number) { return "bigint '" + std::to_string(number) + "'"; }

std::string sql_for_text(const std::string& utf8) {
    return "convert_from(decode('" + boost::algorithm::hex(utf8) + "', 'hex'), 'UTF8')";
}

std::int64_t parse_bigint(std::string_view text) {
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc{} || end != text.end()) {
        throw InvalidInput("the database gave " + detail::quote(text) + " for a number");
    }
    return number;
}

}  // namespace wipecast::sources
