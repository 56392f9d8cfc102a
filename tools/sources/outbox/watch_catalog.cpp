#include "tools/sources/outbox/watch_catalog.hpp"

#include <cstddef>

namespace wipecast::sources {
namespace {

constexpr const char* sql_for_trigger_function = R"(
    (SELECT oid FROM pg_proc WHERE proname = 'announce_change' AND pronargs = 0 AND
                                   pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'wipecast')))";

/// As wipecast._digest, which somebody may have changed.
std::string sql_for_digest(const std::string& text) {
    return "left(encode(sha256(convert_to(" + text + ", 'UTF8')), 'hex'), 12)";
}

std::string sql_for_argument(const std::string& text) {
    return "convert_to(" + text + ", getdatabaseencoding()) || decode('00', 'hex')";
}

/// As wipecast._record_watch names it. Each argument is SQL.
std::string sql_for_is_recorded(const std::string& entity, const std::string& table, const std::string& key_column) {
    return "EXISTS (SELECT FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = 'wipecast' AND "
           "proname = concat_ws('_', '_watch', " +
           sql_for_digest(entity) + ", " + sql_for_digest(table + "::regclass::text") + ", " +
           sql_for_digest(key_column) + ")::name)";
}

// In tgtype, 29 is AFTER INSERT OR UPDATE OR DELETE FOR EACH ROW, and 32 is AFTER TRUNCATE. A partition needs no
// TRUNCATE trigger, because that gives it a new relfilenode. An xmin shows a change even after it is undone.
std::string sql_for_inspection(const std::string& values) {
    return "WITH RECURSIVE watch (place, entity, schema_name, table_name, key_column) AS (VALUES " + values + R"(),
family (place, entity, key_column, member, depth, link) AS (
    SELECT place, entity, key_column, c.oid, 0, '' FROM watch
    JOIN pg_namespace n ON nspname = schema_name::name
    JOIN pg_class c ON relnamespace = n.oid AND relname = table_name::name
    UNION ALL
    SELECT place, entity, key_column, inhrelid, depth + 1, i.xmin::text
    FROM family JOIN pg_inherits i ON inhparent = member)
SELECT place::text, member::text, (r.oid IS NOT NULL)::text, concat(t.oid),
       concat_ws(' ', member, c.xmin, c.relfilenode, link, r.oid, r.xmin, t.oid, t.xmin,
                 (SELECT sum(xmin::text::bigint) FROM pg_attribute WHERE attrelid = member AND attnum > 0)),
       CASE WHEN relkind NOT IN ('r', 'p', 'f') THEN format('%s is no longer a table', member::regclass)
            WHEN NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = member AND attname = key_column::name)
                THEN format('%s has no column %I', member::regclass, key_column)
            WHEN r.oid IS NULL THEN format('the trigger on %s is missing', member::regclass)
            WHEN row_changed THEN format('the trigger on %s was changed', member::regclass)
            WHEN r.tgenabled = 'O' THEN format('the trigger on %s is not enabled ALWAYS', member::regclass)
            WHEN r.tgenabled <> 'A' THEN format('the trigger on %s is disabled', member::regclass)
            WHEN depth = 0 AND (t.oid IS NULL OR truncate_changed OR t.tgenabled <> 'A')
                THEN format('the TRUNCATE trigger on %s is missing, changed or disabled', member::regclass)
            ELSE '' END,
       concat(CASE WHEN row_changed THEN format('DROP TRIGGER IF EXISTS %I ON %s;', r.tgname, member::regclass) END,
              CASE WHEN truncate_changed THEN format('DROP TRIGGER IF EXISTS %I ON %s;', t.tgname, member::regclass) END),
       (depth = 0 AND )" +
           sql_for_is_recorded("entity", "member", "key_column") + R"()::text
FROM family JOIN pg_class c ON c.oid = member
CROSS JOIN LATERAL (SELECT 'wipecast_' || )" +
           sql_for_digest("entity") + " || '_' AS prefix, " + sql_for_argument("entity") + " AS entity_argument, " +
           sql_for_trigger_function + R"( AS our_function) AS wanted
LEFT JOIN pg_trigger r ON r.tgrelid = member AND r.tgname = (prefix || )" +
           sql_for_digest("key_column") + R"()::name
LEFT JOIN pg_trigger t ON t.tgrelid = member AND t.tgname = (prefix || 'truncate')::name
CROSS JOIN LATERAL (SELECT
    r.oid IS NOT NULL AND (r.tgfoid = our_function AND r.tgtype = 29 AND r.tgqual IS NULL AND r.tgattr::text = '' AND
                           r.tgargs = entity_argument || )" +
           sql_for_argument("key_column") + R"() IS NOT TRUE AS row_changed,
    t.oid IS NOT NULL AND (t.tgfoid = our_function AND t.tgtype = 32 AND t.tgqual IS NULL AND
                           position(entity_argument IN t.tgargs) = 1) IS NOT TRUE AS truncate_changed) AS changes
ORDER BY place, depth, member)";
}

}  // namespace

// A trigger counts if its name fits its entity. Of a family, only the topmost table is a watch. A detached partition
// keeps its TRUNCATE trigger, so that does not count as remains beside a partitioned table with the same watch.
std::vector<Watch> find_watches(Database& database, bool with_remains) {
    const auto found = database.run(std::string(R"(
WITH ours AS (
    SELECT tgrelid, tgname NOT LIKE '%truncate' AS is_row, entity, key_column
    FROM pg_trigger, position(decode('00', 'hex') IN tgargs) AS cut,
         convert_from(substr(tgargs, 1, greatest(cut - 1, 0)), getdatabaseencoding()) AS entity,
         convert_from(CASE tgnargs WHEN 2 THEN substr(tgargs, cut + 1, length(tgargs) - cut - 1) END,
                      getdatabaseencoding()) AS key_column
    WHERE tgnargs = 2 AND tgfoid = )") +
                                    sql_for_trigger_function + " AND tgname::text IN ('wipecast_' || " +
                                    sql_for_digest("entity") + " || '_truncate', 'wipecast_' || " +
                                    sql_for_digest("entity") + " || '_' || " + sql_for_digest("key_column") + R"()),
inherited AS (SELECT inhrelid, entity, key_column FROM pg_inherits JOIN ours ON tgrelid = inhparent)
SELECT entity, nspname::text, relname::text, key_column
FROM ours JOIN pg_class c ON c.oid = tgrelid JOIN pg_namespace n ON n.oid = relnamespace
WHERE relpersistence <> 't' AND (tgrelid, entity, key_column) NOT IN (TABLE inherited) AND (is_row OR )" +
                                    (with_remains ? "true" : "false") + R"( AND (relkind = 'p' OR
    (entity, key_column) NOT IN (SELECT entity, key_column FROM ours JOIN pg_class p ON p.oid = tgrelid
                                 WHERE p.relkind = 'p')))
UNION ALL
SELECT watch[1], watch[2], watch[3], watch[4]
FROM (SELECT obj_description(oid, 'pg_proc')::text[] AS watch FROM pg_proc
      WHERE proname > '_watch_' AND proname < '_watch_z' AND
            pronamespace = (SELECT oid FROM pg_namespace WHERE nspname = 'wipecast') OFFSET 0) AS records
WHERE cardinality(watch) = 4)");
    std::vector<Watch> watches;
    watches.reserve(static_cast<std::size_t>(found.size()));
    for (int row = 0; row < found.size(); ++row)
        watches.push_back({found.text(row, 0), found.text(row, 1), found.text(row, 2), found.text(row, 3)});
    return watches;
}

std::vector<WatchState> inspect_watches(Database& database, const std::vector<Watch>& watches) {
    if (watches.empty()) return {};
    std::string values;
    for (std::size_t place = 0; place < watches.size(); ++place) {
        const Watch& watch = watches[place];
        values += (place == 0 ? "(" : ", (") + std::to_string(place) + ", " + sql_for_text(watch.entity) + ", " +
                  sql_for_text(watch.schema) + ", " + sql_for_text(watch.table) + ", " +
                  sql_for_text(watch.key_column) + ")";
    }
    const auto found = database.run(sql_for_inspection(values));
    std::vector<WatchState> states(watches.size());
    for (int row = 0; row < found.size(); ++row) {
        WatchState& state = states.at(static_cast<std::size_t>(parse_bigint(found.text(row, 0))));
        if (state.table_oid.empty()) {
            state.table_oid = found.text(row, 1);
            state.is_recorded = found.text(row, 7) == "true";
            state.has_row_trigger = found.text(row, 2) == "true";
            state.truncate_trigger_oid = found.text(row, 3);
        }
        state.member_oids += "," + found.text(row, 1);
        state.fingerprint += found.text(row, 4) + ";";
        if (state.trouble.empty()) state.trouble = found.text(row, 5);
        state.drops += found.text(row, 6);
    }
    return states;
}

void record_watch(Database& database, const Watch& watch, const WatchState& state) {
    database.run("SELECT wipecast._record_watch('" + state.table_oid + "'::oid, " + sql_for_text(watch.entity) + ", " +
                 sql_for_text(watch.key_column) + ")::text");
}

// The commit does not wait for a disk or a standby, since it holds the lock meanwhile. The owner may have called
// unwatch since we looked, so the table and its record or TRUNCATE trigger must still be there.
void mend_watch(Database& database, const Watch& watch, const WatchState& state) {
    const bool must_drop = !state.drops.empty();
    const std::string still_watched =
        state.is_recorded ? sql_for_is_recorded(sql_for_text(watch.entity), "relation", sql_for_text(watch.key_column))
        : state.truncate_trigger_oid.empty()
            ? "true"
            : "EXISTS (SELECT FROM pg_trigger WHERE oid = '" + state.truncate_trigger_oid + "')";
    database.run(R"(
SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = 1; SET LOCAL client_min_messages = error;
DO $$
DECLARE
    relation text := format('%I.%I', )" +
                 sql_for_text(watch.schema) + ", " + sql_for_text(watch.table) + R"();
BEGIN
    FOR attempt IN 1..20 LOOP
        BEGIN
            EXECUTE format('LOCK TABLE %s IN )" +
                 (must_drop ? "ACCESS" : "SHARE ROW") + R"( EXCLUSIVE MODE NOWAIT', relation);
            IF relation::regclass::oid <> ')" +
                 state.table_oid + "' OR NOT " + still_watched + " THEN RETURN; END IF;\n" +
                 (must_drop ? "EXECUTE " + sql_for_text(state.drops) + ";\n" : "") +
                 "PERFORM wipecast.watch(relation::regclass, " + sql_for_text(watch.entity) + ", " +
                 sql_for_text(watch.key_column) + R"();
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.001);
        END;
    END LOOP;
END $$)");
}

}  // namespace wipecast::sources
