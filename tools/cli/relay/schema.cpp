#include "tools/cli/relay/schema.hpp"

#include <array>
#include <cstdint>
#include <string>

#include <wipecast/limits.hpp>

#include "tools/cli/wording.hpp"

namespace wipecast::cli {
namespace {

constexpr std::uint64_t schema_format = 1;
static_assert(limits::max_entity_bytes == 255 && limits::max_key_bytes == 8192, "the SQL below repeats these");

struct SchemaPart {
    const char* name;
    bool is_function;
    const char* definition;
};

constexpr SchemaPart format_part{"_format", true, R"(
CREATE FUNCTION wipecast._format() RETURNS bigint LANGUAGE sql AS 'SELECT 1';
GRANT EXECUTE ON FUNCTION wipecast._format TO PUBLIC;
)"};

// Vacuum must come by the count of dead rows, and never take the exclusive lock that shortening the file needs.
// The index is partial only to bar it from look-ups by id: a planner that believes the table empty would scan all of
// it.
constexpr SchemaPart outbox_part{"outbox", false, R"(
CREATE TABLE wipecast.outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    entity text NOT NULL,
    action text NOT NULL,
    key text NOT NULL,
    created timestamptz NOT NULL DEFAULT statement_timestamp() CHECK (isfinite(created)),
    due timestamptz NOT NULL DEFAULT '-infinity',
    refusal text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000, vacuum_truncate = false);
CREATE INDEX ON wipecast.outbox (due, id) WHERE due IS NOT NULL;
)"};

constexpr SchemaPart backlog_part{"backlog", false, R"(
CREATE VIEW wipecast.backlog AS
SELECT count(*) AS events, count(refusal) AS refused, greatest(clock_timestamp() - min(created), '0') AS age
FROM wipecast.outbox;
)"};

// Some text has no UTF-8 form in a database of another encoding, such as SQL_ASCII or WIN1252.
constexpr SchemaPart utf8_part{"_utf8_or_null", true, R"(
CREATE FUNCTION wipecast._utf8_or_null(value text) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.convert_to(value, 'UTF8');
EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
    RETURN NULL;
END $$;
GRANT EXECUTE ON FUNCTION wipecast._utf8_or_null TO PUBLIC;
)"};

constexpr SchemaPart check_entity_part{"_check_entity", true, R"(
CREATE FUNCTION wipecast._check_entity(entity text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    bytes bytea := convert_to(entity, 'UTF8');
BEGIN
    IF entity IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'wipecast: entity is NULL';
    ELSIF length(bytes) NOT BETWEEN 1 AND 255 THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('wipecast: entity is %s bytes; it must be 1 to 255 bytes of UTF-8', length(bytes));
    ELSIF encode(bytes, 'hex') ~ '^(?:..)*(?:[01]|7f|c2[89])' THEN
        RAISE invalid_parameter_value USING MESSAGE = 'wipecast: entity has a control character';
    END IF;
END $$;
GRANT EXECUTE ON FUNCTION wipecast._check_entity TO PUBLIC;
)"};

constexpr SchemaPart announce_part{"announce", true, R"(
CREATE FUNCTION wipecast.announce(entity text, action text, key text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    known_action text COLLATE "C" := lower(action COLLATE "C");
    key_bytes integer := length(convert_to(key, 'UTF8'));
BEGIN
    PERFORM wipecast._check_entity(entity);
    IF action IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'wipecast: action is NULL';
    ELSIF known_action NOT IN ('create', 'update', 'drop') THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('wipecast: unknown action %s; use create, update or drop', to_json(left(action, 40)));
    ELSIF key IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'wipecast: key is NULL';
    ELSIF key_bytes > 8192 THEN
        RAISE invalid_parameter_value USING MESSAGE =
            format('wipecast: key is %s bytes and the limit is 8192; announce an id or a hash of it instead',
                   key_bytes);
    END IF;
    INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, known_action, key);
    NOTIFY wipecast_outbox;
END $$;
REVOKE ALL ON FUNCTION wipecast.announce FROM PUBLIC;
)"};

constexpr SchemaPart announce_reset_part{"announce_reset", true, R"(
CREATE FUNCTION wipecast.announce_reset(entity text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM wipecast._check_entity(entity);
    INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, 'reset', '');
    NOTIFY wipecast_outbox;
END $$;
REVOKE ALL ON FUNCTION wipecast.announce_reset FROM PUBLIC;
)"};

// The settings keep a key's text the same in every writer's session. It comes from format(), since a cast could run
// the table owner's code with our rights. A key that cannot travel is a reset, or its row could never be deleted.
constexpr SchemaPart trigger_part{"announce_change", true, R"(
CREATE FUNCTION wipecast.announce_change() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO' SET TimeZone = 'UTC'
SET IntervalStyle = 'postgres' SET extra_float_digits = 1 SET bytea_output = 'hex' AS $$
DECLARE
    entity text := TG_ARGV[0];
    old_key text;
    new_key text;
BEGIN
    IF TG_WHEN <> 'AFTER' OR TG_NARGS <> 2 OR (TG_LEVEL <> 'ROW' AND TG_OP <> 'TRUNCATE') THEN
        RAISE trigger_protocol_violated USING MESSAGE =
            format('wipecast: make the trigger %I with wipecast.watch', TG_NAME);
    ELSIF TG_OP = 'TRUNCATE' THEN
        PERFORM wipecast.announce_reset(entity);
        RETURN NULL;
    END IF;
    BEGIN
        EXECUTE format('SELECT CASE num_nulls($1.%1$I) WHEN 0 THEN format(''%%s'', $1.%1$I) END,
                               CASE num_nulls($2.%1$I) WHEN 0 THEN format(''%%s'', $2.%1$I) END', TG_ARGV[1])
            INTO old_key, new_key USING OLD, NEW;
    EXCEPTION WHEN undefined_column THEN
        RAISE undefined_column USING
            MESSAGE = format('wipecast: %s no longer has the key column %I', TG_RELID::regclass, TG_ARGV[1]),
            HINT = format('Call wipecast.unwatch for the entity %L, then wipecast.watch.', entity);
    END;
    IF greatest(octet_length(old_key), octet_length(new_key)) > 8192 OR (getdatabaseencoding() <> 'UTF8' AND NOT (
        coalesce(length(wipecast._utf8_or_null(coalesce(old_key, ''))) <= 8192, false) AND
        coalesce(length(wipecast._utf8_or_null(coalesce(new_key, ''))) <= 8192, false))) THEN
        PERFORM wipecast.announce_reset(entity);
    ELSIF old_key = new_key THEN
        INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, 'update', new_key);
    ELSE
        IF old_key IS NOT NULL THEN
            INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, 'drop', old_key);
        END IF;
        IF new_key IS NOT NULL THEN
            INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, 'create', new_key);
        END IF;
    END IF;
    NOTIFY wipecast_outbox;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION wipecast.announce_change FROM PUBLIC;
)"};

// A table with its partitions and heirs, parents first.
constexpr SchemaPart family_part{"_family", true, R"(
CREATE FUNCTION wipecast._family(root regclass) RETURNS SETOF regclass LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member, depth) AS (
        SELECT root::oid, 0 UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN family ON inhparent = member)
    SELECT member::regclass FROM family ORDER BY depth
$$;
GRANT EXECUTE ON FUNCTION wipecast._family TO PUBLIC;
)"};

// For the names of triggers, which have room for only 63 bytes.
constexpr SchemaPart digest_part{"_digest", true, R"(
CREATE FUNCTION wipecast._digest(value text) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    SELECT left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 12)
$$;
GRANT EXECUTE ON FUNCTION wipecast._digest TO PUBLIC;
)"};

// PostgreSQL copies a row trigger to each partition, but not to an heir, and a TRUNCATE trigger to neither.
// ENABLE ALWAYS makes them fire for logical replication too.
constexpr SchemaPart watch_part{"watch", true, R"(
CREATE FUNCTION wipecast.watch(relation regclass, entity text, key_column text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns text[] := ARRAY(SELECT attname::text FROM pg_attribute
                            WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    prefix text := 'wipecast_' || wipecast._digest(entity) || '_';
    member regclass;
    wanted record;
    state "char";
BEGIN
    PERFORM wipecast._check_entity(entity);
    IF relation IS NULL OR key_column IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'wipecast: the table or the key column is NULL';
    ELSIF relation = 'wipecast.outbox'::regclass OR
          NOT EXISTS (SELECT FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p')) THEN
        RAISE wrong_object_type USING MESSAGE = format('wipecast: %s is not a table that can be watched', relation);
    ELSIF key_column COLLATE "C" <> ALL (columns) THEN
        RAISE undefined_column USING
            MESSAGE = format('wipecast: %s has no column %s', relation, to_json(key_column)),
            HINT = format('Its columns are %s.', to_json(columns));
    END IF;
    FOR member IN SELECT wipecast._family(relation) LOOP
        FOR wanted IN
            SELECT prefix || wipecast._digest(key_column) AS name, 'INSERT OR UPDATE OR DELETE' AS events,
                   'ROW' AS level
            UNION ALL
            SELECT prefix || 'truncate', 'TRUNCATE', 'STATEMENT' FROM pg_class WHERE oid = member AND relkind <> 'f'
        LOOP
            SELECT tgenabled INTO state FROM pg_trigger WHERE tgrelid = member AND tgname = wanted.name COLLATE "C";
            IF NOT FOUND THEN
                EXECUTE format('CREATE TRIGGER %I AFTER %s ON %s FOR EACH %s
                                EXECUTE FUNCTION wipecast.announce_change(%L, %L)',
                               wanted.name, wanted.events, member, wanted.level, entity, key_column);
            END IF;
            IF state IS DISTINCT FROM 'A' THEN
                EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', member, wanted.name);
            END IF;
        END LOOP;
    END LOOP;
END $$;
GRANT EXECUTE ON FUNCTION wipecast.watch TO PUBLIC;
)"};

constexpr SchemaPart unwatch_part{"unwatch", true, R"(
CREATE FUNCTION wipecast.unwatch(relation regclass, entity text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    prefix text COLLATE "C" := 'wipecast_' || wipecast._digest(entity) || '_';
    member regclass;
    trigger_name name;
    watched boolean := false;
BEGIN
    FOR member IN SELECT wipecast._family(relation) LOOP
        FOR trigger_name IN SELECT tgname FROM pg_trigger WHERE tgrelid = member AND starts_with(tgname, prefix) LOOP
            EXECUTE format('DROP TRIGGER %I ON %s', trigger_name, member);
            watched := true;
        END LOOP;
    END LOOP;
    IF NOT watched THEN
        RAISE undefined_object USING MESSAGE =
            format('wipecast: %s is not watched for the entity %L', relation, entity);
    END IF;
END $$;
GRANT EXECUTE ON FUNCTION wipecast.unwatch TO PUBLIC;
)"};

constexpr std::array schema_parts{outbox_part,       format_part,   backlog_part,        utf8_part,
                                  check_entity_part, announce_part, announce_reset_part, trigger_part,
                                  family_part,       digest_part,   watch_part,          unwatch_part};

/// It reads the catalog itself: that takes no rights, and sees what another installer has just committed.
std::string sql_for_exists(const SchemaPart& part) {
    return std::string("EXISTS (SELECT FROM pg_namespace n JOIN ") +
           (part.is_function ? "pg_proc ON pronamespace = n.oid AND proname = '"
                             : "pg_class ON relnamespace = n.oid AND relname = '") +
           part.name + "' WHERE nspname = 'wipecast')";
}

}  // namespace

void install_schema(detail::postgres::Connection& database) {
    // The number of the lock is "wipecast" in ASCII.
    std::string steps = "PERFORM pg_advisory_xact_lock(x'7769706563617374'::bigint);\n";
    steps += "IF " + sql_for_exists(format_part) + " THEN IF wipecast._format() <> " + std::to_string(schema_format) +
             " THEN RETURN; END IF; END IF;\n";
    steps +=
        "IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'wipecast') THEN CREATE SCHEMA wipecast; END IF;\n";
    for (const SchemaPart& part : schema_parts) {
        steps += "IF NOT " + sql_for_exists(part) + " THEN" + part.definition + "END IF;\n";
    }
    database.script("SET LOCAL synchronous_commit TO DEFAULT; DO $install$ BEGIN\n" + steps + "END $install$");
}

void check_schema(detail::postgres::Connection& database) {
    const auto exists = [&](const SchemaPart& part) {
        return database.query("SELECT " + sql_for_exists(part)).flag(0, 0);
    };
    if (exists(format_part)) check_schema_format(database);
    for (const SchemaPart& part : schema_parts) {
        if (exists(part)) continue;
        throw Unavailable(database.name() + " has no wipecast." + part.name + "; run relay with --install to make it");
    }
    const auto lacking = database.query(R"(
        SELECT current_user::text, privilege FROM unnest(ARRAY['SELECT', 'UPDATE', 'DELETE']) AS privilege
        WHERE NOT has_table_privilege('wipecast.outbox', privilege))");
    if (lacking.size() > 0) {
        throw Unavailable(database.name() + ": the user " + in_quotes(lacking.text(0, 0)) + " lacks " +
                          lacking.text(0, 1) + " on wipecast.outbox; grant it SELECT, UPDATE and DELETE");
    }
}

void check_schema_format(detail::postgres::Connection& database) {
    const std::uint64_t format = database.query("SELECT wipecast._format()").number(0, 0);
    if (format == schema_format) return;
    throw Unavailable(database.name() + " has an outbox of format " + std::to_string(format) +
                      ", and this relay knows only format " + std::to_string(schema_format) + "; use a newer wipecast");
}

}  // namespace wipecast::cli
