#include "broker/store/postgres/schema.hpp"

#include "broker/store/store.hpp"

namespace wipecast::detail::postgres {
namespace {

/// Users' text is bytea, so that the database's encoding does not matter.
constexpr const char* make_tables = R"(
SELECT pg_advisory_xact_lock(hashtext('wipecast_store'));
DO $$ BEGIN
    IF to_regnamespace('wipecast_store') IS NULL THEN CREATE SCHEMA wipecast_store; END IF;
    IF EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('wipecast_store')) THEN RETURN; END IF;

    CREATE TABLE wipecast_store.format(version bigint NOT NULL);
    INSERT INTO wipecast_store.format VALUES (1);
    CREATE TABLE wipecast_store.leader(
        single boolean PRIMARY KEY CHECK (single), token bigint NOT NULL UNIQUE, term bigint NOT NULL,
        holder bytea NOT NULL, length_ms bigint NOT NULL, renewed_at timestamptz NOT NULL, lineage text NOT NULL,
        vacated_in text NOT NULL);
    INSERT INTO wipecast_store.leader VALUES (true, 0, 0, '', 0, now(), '', '');
    CREATE TABLE wipecast_store.state(
        single boolean PRIMARY KEY CHECK (single), history bigint NOT NULL, position bigint NOT NULL,
        run bigint NOT NULL, lease_ms bigint NOT NULL, lineage text NOT NULL);
    INSERT INTO wipecast_store.state VALUES (true, 0, 0, 0, 0, '');
    CREATE TABLE wipecast_store.past_runs(
        number bigint PRIMARY KEY, history bigint NOT NULL, run bigint NOT NULL, last_position bigint NOT NULL);
    CREATE TABLE wipecast_store.heads(
        history bigint, entity bytea, sequence bigint NOT NULL, PRIMARY KEY (history, entity));
    CREATE TABLE wipecast_store.batches(
        history bigint, position bigint, first bigint NOT NULL, count bigint NOT NULL, origin_id bigint NOT NULL,
        announcer bigint NOT NULL, chunk bigint NOT NULL, time_ms bigint NOT NULL, checksum bigint NOT NULL,
        entity bytea NOT NULL, origin bytea NOT NULL, block bytea NOT NULL, PRIMARY KEY (history, position));
    ALTER TABLE wipecast_store.batches ALTER block SET STORAGE EXTERNAL;
    CREATE TABLE wipecast_store.failures(
        number bigint PRIMARY KEY, attempts bigint NOT NULL, sequence bigint NOT NULL, node_id bigint NOT NULL,
        time_ms bigint NOT NULL, node bytea NOT NULL, entity bytea NOT NULL, key bytea NOT NULL, reason bytea NOT NULL);
END $$
)";

/// Accepted must mean durable, whatever the server's default is or becomes. Any setting but off stays.
std::string commit_durably(const std::string& only_this_transaction) {
    return "SELECT set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), " +
           only_this_transaction + ')';
}

[[noreturn]] void refuse_as_foreign(const Connection& connection) {
    throw Unavailable(connection.name() + ": the schema wipecast_store holds something other than a Wipecast store",
                      Code::store_failed);
}

}  // namespace

Connection connect_as_store(const std::string& url, Millis patience) {
    return Connection({.url = url,
                       .application = "wipecast-broker",
                       .patience = patience,
                       .set_up = commit_durably("false"),
                       .pooled_set_up = commit_durably("true")});
}

void check_functions(Connection& connection) {
    try {
        connection.query(
            "SELECT pg_control_system(), pg_walfile_name(pg_current_wal_lsn()), pg_postmaster_start_time()");
    } catch (const Error& error) {
        if (may_pass(error)) throw;
        throw Unavailable(
            std::string(error.what()) +
                "; to notice a restored or promoted database, the broker needs EXECUTE on pg_control_system, "
                "pg_current_wal_lsn, pg_walfile_name and pg_postmaster_start_time (on Aurora, also "
                "wal_level=logical)",
            Code::store_failed);
    }
}

bool may_pass(const Error& error) {
    // The connection, the server's resources, an operator's doing, a lock, and a server that is read-only.
    const std::string& code = error.sqlstate();
    return code.empty() || code.starts_with("08") || code.starts_with("53") || code.starts_with("57") ||
           code == "55P03" || code == "25006";
}

void check_format(Connection& connection) {
    const Rows format = connection.query("SELECT version::bigint FROM wipecast_store.format");
    if (format.size() != 1 || format.is_null(0, 0) || format.number(0, 0) == 0) refuse_as_foreign(connection);
    if (const std::uint64_t version = format.number(0, 0); version > newest_format) {
        throw Unavailable(connection.name() + ": the store has format " + std::to_string(version) +
                              ", and this broker reads up to format " + std::to_string(newest_format) + "; upgrade it",
                          Code::unsupported);
    }
}

void make_or_check_schema(Connection& connection) {
    connection.script(make_tables);
    try {
        check_format(connection);
    } catch (const Error& error) {
        constexpr std::string_view missing_column = "42703";
        if (error.is_missing_table() || error.sqlstate() == missing_column) refuse_as_foreign(connection);
        throw;
    }
}

}  // namespace wipecast::detail::postgres
