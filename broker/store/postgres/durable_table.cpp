#include "broker/store/postgres/durable_table.hpp"

#include "broker/store/store.hpp"

namespace wipecast::detail::postgres {

void make_durable_table(Connection& connection) {
    const std::string format = std::to_string(format_with_durables);
    connection.script(R"(
SELECT pg_advisory_xact_lock(hashtext('wipecast_store'));
DO $$ BEGIN
    IF to_regclass('wipecast_store.durables') IS NOT NULL THEN RETURN; END IF;
    CREATE TABLE wipecast_store.durables(
        run bigint NOT NULL, write bigint NOT NULL, forgotten bigint NOT NULL, node_id bigint NOT NULL,
        every bigint NOT NULL, history bigint NOT NULL, position bigint NOT NULL, heard_ms bigint NOT NULL,
        name bytea PRIMARY KEY, host bytea NOT NULL, entities bytea NOT NULL);
END $$;
UPDATE wipecast_store.format SET version = )" +
                      format + " WHERE version < " + format);
}

bool read_durables(Connection& connection, RecoveredLog& log) {
    const Rows table = connection.query(
        "SELECT to_regclass('wipecast_store.durables') IS NOT NULL, has_schema_privilege('wipecast_store', 'CREATE') "
        "AND has_table_privilege('wipecast_store.format', 'UPDATE')");
    if (!table.flag(0, 0)) {
        if (!table.flag(0, 1)) {
            log.why_no_durables =
                "its database role needs CREATE on the schema wipecast_store and UPDATE on its table format; "
                "grant those and restart the broker";
        }
        return false;
    }
    // A forgotten node keeps its row while a late write of the same run could bring it back.
    const Rows rows = connection.query(R"(
WITH dropped AS (
    DELETE FROM wipecast_store.durables WHERE forgotten <> 0 AND run <> (SELECT run FROM wipecast_store.state))
SELECT name, host, node_id, every, history, position, heard_ms, entities FROM wipecast_store.durables
WHERE forgotten = 0)");
    try {
        for (int row = 0; row < rows.size(); ++row) {
            add_durable(log, rows.text(row, 0),
                        {.host = rows.text(row, 1),
                         .id = rows.number(row, 2),
                         .every = rows.number(row, 3) != 0,
                         .history = rows.number(row, 4),
                         .cursor = rows.number(row, 5),
                         .last_heard = WallTime(Millis(rows.number(row, 6)))},
                        rows.text(row, 7));
        }
    } catch (const InvalidInput& error) {
        // A new history, the remedy for a damaged log, would keep the row.
        throw Unavailable(connection.name() + ": the store is corrupt: " + error.what() +
                              "; delete its row from wipecast_store.durables",
                          Code::store_failed);
    }
    return true;
}

}  // namespace wipecast::detail::postgres
