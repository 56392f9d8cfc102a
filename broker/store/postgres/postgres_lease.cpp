#include "broker/store/postgres/postgres_lease.hpp"

#include <utility>

namespace wipecast::detail::postgres {
namespace {

/// SQL for the lineage and the start time. It changes at each start of the server too, so that nothing seen before one
/// counts after it.
std::string incarnation_sql() {
    return std::string("concat_ws('/', extract(epoch FROM pg_postmaster_start_time()), ") + lineage_sql + ')';
}

/// xmin changes with each write of the row.
std::string stamp_sql() { return "concat_ws('/', xmin, " + incarnation_sql() + ')'; }

/// We wait long enough for a restore that drops the schema to make it again without us.
constexpr int terms_before_remaking = 5;

}  // namespace

void end_history(Connection& connection, const char* why) {
    // Two statements, since one that locked both rows could deadlock with an append and a takeover.
    connection.query("UPDATE wipecast_store.state SET lineage = $1", {Value::text(why)});
    connection.query("UPDATE wipecast_store.leader SET lineage = ''");
}

// It waits half a term for an answer, so that a connection which has gone silent can be replaced in time.
PostgresLease::PostgresLease(const std::string& url, Millis term_length, std::shared_ptr<HighWaterMark> high_water)
    : connection_(connect_as_store(url, term_length / 2)),
      term_length_(term_length),
      high_water_(std::move(high_water)) {}

void PostgresLease::check_past() {
    const HighWaterMark::Mark seen = high_water_->mark();
    const Rows log = connection_.query(R"(
        SELECT run, position, $1 = 0 OR (run = $1 AND position >= $2)
            OR EXISTS (SELECT FROM wipecast_store.past_runs past WHERE past.run = $1 AND last_position >= $2)
        FROM wipecast_store.state)",
                                       {Value::number(seen.run), Value::number(seen.position.value())});
    if (!log.flag(0, 2)) {
        end_history(connection_, found_gone_back);
        high_water_->forget();
    }
    high_water_->note({log.number(0, 0), log.number(0, 1)});
}

void PostgresLease::remake_schema_if_long_gone() {
    const Instant now = BootClock::now();
    missing_since_ = std::min(missing_since_, now);
    if (now - missing_since_ >= terms_before_remaking * term_length_) make_or_check_schema(connection_);
}

LeaderLease PostgresLease::look() {
    try {
        check_past();
        const Rows row = connection_.query("SELECT " + stamp_sql() + ", vacated_in = " + incarnation_sql() +
                                           ", length_ms, term, holder FROM wipecast_store.leader");
        missing_since_ = never;
        return {.stamp = row.text(0, 0),
                .vacant = row.flag(0, 1),
                .term_length = Millis(std::min<std::uint64_t>(row.number(0, 2), Millis(std::chrono::hours(1)).count())),
                .term = row.number(0, 3),
                .holder = row.text(0, 4)};
    } catch (const Error& error) {
        if (error.is_missing_table()) {
            remake_schema_if_long_gone();
        } else {
            missing_since_ = never;
        }
        throw;
    } catch (const InvalidInput& error) {
        throw Unavailable(connection_.name() + ": the store is corrupt: " + error.what() +
                              "; drop the schema wipecast_store to start afresh",
                          Code::store_failed);
    }
}

bool PostgresLease::take(const std::string& stamp, std::uint64_t lease_id, const std::string& holder) {
    // A newer broker may have changed the format since we started, and we must not hold a lease that we cannot use.
    check_format(connection_);
    // The lease id's column is a key, so changing it waits for the appends that share a lock on it.
    const Rows taken = connection_.query(
        "UPDATE wipecast_store.leader SET token = $2, term = term + 1, holder = $3, length_ms = $4, "
        "renewed_at = now(), vacated_in = '', lineage = " +
            std::string(lineage_sql) + " WHERE " + stamp_sql() + " = $1 RETURNING term",
        {Value::text(stamp), Value::number(lease_id), Value::bytes(holder), Value::number(term_length_.count())});
    return taken.size() == 1;
}

bool PostgresLease::renew(std::uint64_t lease_id) {
    check_past();
    const Rows renewed =
        connection_.query("UPDATE wipecast_store.leader SET renewed_at = now() WHERE token = $1 AND lineage = " +
                              std::string(lineage_sql) + " RETURNING term",
                          {Value::number(lease_id)});
    return renewed.size() == 1;
}

void PostgresLease::release(std::uint64_t lease_id) {
    connection_.query("UPDATE wipecast_store.leader SET token = 0, holder = '', vacated_in = " + incarnation_sql() +
                          " WHERE token = $1 AND lineage = " + lineage_sql,
                      {Value::number(lease_id)});
}

}  // namespace wipecast::detail::postgres
