#include "tools/sources/outbox/schema_parts.hpp"

#include <array>

#include <wipecast/limits.hpp>

namespace wipecast::sources {
namespace {

static_assert(limits::max_entity_bytes == 255 && limits::max_key_bytes == 8192, "the SQL below repeats these");
static_assert(schema_format == 1 && schema_revision == 2, "the SQL below repeats these");

constexpr SchemaPart format_part{"_format", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._format() RETURNS bigint LANGUAGE sql AS 'SELECT 1';
)"};

constexpr SchemaPart revision_part{"_revision", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._revision() RETURNS bigint LANGUAGE sql AS 'SELECT 2';
)",
                                   2};

// Vacuum must come by the count of dead rows, and never take the exclusive lock that shortening the file needs.
// The index is partial only to bar it from look-ups by id: a planner that believes the table empty would scan all of
// it.
constexpr SchemaPart outbox_part{"outbox", PartKind::table, R"(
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

// A row from the future was written before the clock went back. Its age is unknown, and must not read as none.
constexpr SchemaPart backlog_part{"backlog", PartKind::view, R"(
CREATE OR REPLACE VIEW wipecast.backlog AS
SELECT count(*) AS events, count(refusal) AS refused,
       greatest(clock_timestamp() - min(created), max(created) - clock_timestamp(), '0') AS age
FROM wipecast.outbox;
)"};

// Some text has no UTF-8 form in a database of another encoding, such as SQL_ASCII or WIN1252.
constexpr SchemaPart utf8_part{"_utf8_or_null", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._utf8_or_null(value text) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.convert_to(value, 'UTF8');
EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
    RETURN NULL;
END $$;
)"};

constexpr SchemaPart check_entity_part{"_check_entity", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._check_entity(entity text) RETURNS void LANGUAGE plpgsql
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
)"};

// A publication of all tables copies our rows into a subscriber's outbox, where they must not meet the ids of its own
// rows, or another publisher's. So a server that can publish fills 23 high bits from what no copy of it shares.
constexpr SchemaPart next_id_part{"_next_id", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._next_id() RETURNS bigint LANGUAGE sql AS $$
    SELECT nextval('wipecast.outbox_id_seq') # CASE WHEN current_setting('wal_level') <> 'logical' THEN 0 ELSE
        hashtextextended(current_database()::text, (date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint)
        & x'7fffff0000000000'::bigint END
$$;
)",
                                  2};

// Writers send no NOTIFY: it holds one lock through the flush of each commit, so that commits cannot share a flush.
constexpr SchemaPart announce_part{"announce", PartKind::restricted_function, R"(
CREATE OR REPLACE FUNCTION wipecast.announce(entity text, action text, key text) RETURNS void LANGUAGE plpgsql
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
    INSERT INTO wipecast.outbox (id, entity, action, key) OVERRIDING SYSTEM VALUE
    VALUES (wipecast._next_id(), entity, known_action, key);
END $$;
)"};

constexpr SchemaPart announce_reset_part{"announce_reset", PartKind::restricted_function, R"(
CREATE OR REPLACE FUNCTION wipecast.announce_reset(entity text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM wipecast._check_entity(entity);
    INSERT INTO wipecast.outbox (id, entity, action, key) OVERRIDING SYSTEM VALUE
    VALUES (wipecast._next_id(), entity, 'reset', '');
END $$;
)"};

// This function has the rights and the search path of the trigger that calls it.
constexpr SchemaPart insert_change_part{"_insert_change", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._insert_change(entity text, old_key text, new_key text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF old_key IS NOT NULL THEN
        INSERT INTO wipecast.outbox (id, entity, action, key) OVERRIDING SYSTEM VALUE
        VALUES (wipecast._next_id(), entity, CASE WHEN old_key = new_key THEN 'update' ELSE 'drop' END, old_key);
    END IF;
    IF new_key IS NOT NULL AND new_key IS DISTINCT FROM old_key THEN
        INSERT INTO wipecast.outbox (id, entity, action, key) OVERRIDING SYSTEM VALUE
        VALUES (wipecast._next_id(), entity, 'create', new_key);
    END IF;
END $$;
)",
                                        2};

// What `key::text` gives, for the types where that is not what PostgreSQL prints. Otherwise NULL.
constexpr SchemaPart other_spelling_part{"_other_spelling", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._other_spelling(printed text, key_type regtype) RETURNS text
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN nullif(CASE key_type WHEN 'bpchar'::regtype THEN printed::bpchar::text
                                WHEN 'boolean'::regtype THEN printed::boolean::text
                                WHEN 'inet'::regtype THEN printed::inet::text END, printed);
END $$;
)",
                                         2};

// The settings keep a key's text the same in every writer's session. It comes from format(), since a cast could run
// the table owner's code with the trigger's rights. COALESCE turns a domain into its base type.
constexpr SchemaPart print_keys_part{"_print_keys", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._print_keys(old_row anyelement, new_row anyelement, key_column text,
                                                OUT old_key text, OUT new_key text, OUT key_type regtype)
LANGUAGE plpgsql SET DateStyle = 'ISO' SET TimeZone = 'UTC' SET IntervalStyle = 'postgres' SET extra_float_digits = 1
SET bytea_output = 'hex' AS $$
BEGIN
    EXECUTE format('SELECT CASE num_nulls($1.%1$I) WHEN 0 THEN format(''%%s'', $1.%1$I) END,
                           CASE num_nulls($2.%1$I) WHEN 0 THEN format(''%%s'', $2.%1$I) END,
                           pg_typeof(COALESCE($1.%1$I, NULL))', key_column)
        INTO old_key, new_key, key_type USING old_row, new_row;
END $$;
)",
                                     2};

// The usual types print alike under any settings, and take a cheaper way. It leads through JSON, since a plan that
// named the record's fields would fail once the column changed its type.
// A key that cannot travel is a reset, or its row could never be deleted. So is a key in a virtual column, which a
// trigger sees as NULL.
constexpr SchemaPart trigger_part{"announce_change", PartKind::restricted_function, R"(
CREATE OR REPLACE FUNCTION wipecast.announce_change() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    entity text := TG_ARGV[0];
    old_key text;
    new_key text;
    key_type regtype;
    keys record;
BEGIN
    IF TG_WHEN <> 'AFTER' OR TG_NARGS <> 2 OR (TG_LEVEL <> 'ROW' AND TG_OP <> 'TRUNCATE') THEN
        RAISE trigger_protocol_violated USING MESSAGE =
            format('wipecast: make the trigger %I with wipecast.watch', TG_NAME);
    ELSIF TG_OP = 'TRUNCATE' THEN
        PERFORM wipecast.announce_reset(entity);
        RETURN NULL;
    END IF;
    BEGIN
        EXECUTE format('SELECT $1.%1$I AS was, $2.%1$I AS becomes, pg_typeof($1.%1$I) AS kind', TG_ARGV[1])
            INTO keys USING OLD, NEW;
    EXCEPTION WHEN undefined_column THEN
        RAISE undefined_column USING
            MESSAGE = format('wipecast: %s no longer has the key column %I', TG_RELID::regclass, TG_ARGV[1]),
            HINT = format('Call wipecast.unwatch for the entity %L, then wipecast.watch.', entity);
    END;
    IF keys.kind = ANY ('{smallint, integer, bigint, text, varchar, uuid}'::regtype[]) THEN
        old_key := to_jsonb(keys) ->> 'was';
        new_key := to_jsonb(keys) ->> 'becomes';
    ELSE
        SELECT * INTO old_key, new_key, key_type FROM wipecast._print_keys(OLD, NEW, TG_ARGV[1]);
    END IF;
    IF greatest(octet_length(old_key), octet_length(new_key)) > 8192 OR (getdatabaseencoding() <> 'UTF8' AND NOT (
        coalesce(length(wipecast._utf8_or_null(coalesce(old_key, ''))) <= 8192, false) AND
        coalesce(length(wipecast._utf8_or_null(coalesce(new_key, ''))) <= 8192, false))) THEN
        PERFORM wipecast.announce_reset(entity);
    ELSIF old_key IS NOT NULL OR new_key IS NOT NULL THEN
        PERFORM wipecast._insert_change(entity, old_key, new_key);
        IF key_type IN ('bpchar'::regtype, 'boolean'::regtype, 'inet'::regtype) THEN
            PERFORM wipecast._insert_change(entity, wipecast._other_spelling(old_key, key_type),
                                            wipecast._other_spelling(new_key, key_type));
        END IF;
    ELSIF EXISTS (SELECT FROM pg_attribute
                  WHERE attrelid = TG_RELID AND attname = TG_ARGV[1]::name AND attgenerated = 'v') THEN
        PERFORM wipecast.announce_reset(entity);
    END IF;
    RETURN NULL;
END $$;
)"};

// A table with its partitions and heirs, parents first.
constexpr SchemaPart family_part{"_family", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._family(root regclass) RETURNS SETOF regclass LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member, depth) AS (
        SELECT root::oid, 0 UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN family ON inhparent = member)
    SELECT member::regclass FROM family ORDER BY depth
$$;
)"};

// This function serves the names of triggers, which have room for only 63 bytes.
constexpr SchemaPart digest_part{"_digest", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._digest(value text) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    SELECT left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 12)
$$;
)"};

// Why a reader may find a row by other text than its key's, or NULL. It looks into domains, arrays, ranges and
// composites. A numeric of scale 0 is as safe as an integer.
constexpr SchemaPart loose_equality_part{"_loose_equality", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._loose_equality(relation regclass, key_column text) RETURNS text
LANGUAGE sql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE part (type_id, modifier, collation_id) AS (
        SELECT atttypid, atttypmod, attcollation FROM pg_attribute
        WHERE attrelid = relation AND attname = key_column::name
        UNION
        SELECT inside.* FROM part JOIN pg_type ON pg_type.oid = type_id, LATERAL (
            SELECT typbasetype, typtypmod, 0::oid WHERE typtype = 'd'
            UNION ALL SELECT typelem, modifier, 0 WHERE typcategory = 'A'
            UNION ALL SELECT rngsubtype, -1, rngcollation FROM pg_range WHERE rngtypid = type_id
            UNION ALL SELECT atttypid, atttypmod, attcollation FROM pg_attribute WHERE attrelid = typrelid) AS inside)
    SELECT format('the type %s', typname) FROM part JOIN pg_type ON pg_type.oid = type_id
    WHERE typtype = 'b' AND (typname IN ('citext', 'float4', 'float8', 'interval', 'jsonb') OR
                             (typname = 'numeric' AND (modifier - 4) & 65535 <> 0))
    UNION ALL
    SELECT format('the collation %I', collname) FROM part JOIN pg_collation ON pg_collation.oid = collation_id
    WHERE NOT collisdeterministic
    UNION ALL
    SELECT format('the case-blind index %s', indexrelid::regclass) FROM pg_index, generate_series(1, indnkeyatts) AS n
    WHERE indrelid = relation AND indisunique AND
          regexp_replace(pg_get_indexdef(indexrelid, n, true), '^(lower|upper)[(]', '(')
          IN (format('(%I)', key_column), format('(%I::text)', key_column))
    LIMIT 1
$$;
)",
                                         2};

// A record keeps a watch by its table's name, so that a relay can tell a table that lost its triggers from one that was
// unwatched. It is an empty function with a comment: a new table would stop a subscriber to all tables, which lacks it.
// Anybody may call this, so it records only what is true.
constexpr SchemaPart record_watch_part{"_record_watch", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._record_watch(relation regclass, entity text, key_column text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    record_name text := concat_ws('_', '_watch', wipecast._digest(entity), wipecast._digest(relation::text),
                                  wipecast._digest(key_column));
    watch text[] := (SELECT ARRAY[entity, nspname::text, relname::text, key_column]
                     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_trigger ON tgrelid = c.oid
                     WHERE c.oid = relation AND relpersistence <> 't' AND tgfoid = 'wipecast.announce_change'::regproc
                       AND tgname = concat_ws('_', 'wipecast', wipecast._digest(entity),
                                              wipecast._digest(key_column))::name);
BEGIN
    IF watch IS NULL THEN RETURN; END IF;
    EXECUTE format('CREATE FUNCTION wipecast.%I() RETURNS void LANGUAGE sql AS %L', record_name, '');
    EXECUTE format('COMMENT ON FUNCTION wipecast.%I() IS %L', record_name, watch);
EXCEPTION WHEN duplicate_function OR unique_violation THEN
    NULL;
END $$;
)",
                                       2};

// Anybody may call this, so it asks for the lock that the caller took to drop the triggers.
constexpr SchemaPart forget_watch_part{"_forget_watch", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast._forget_watch(watched regclass, entity text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
    prefix name := concat_ws('_', '_watch', wipecast._digest(entity), wipecast._digest(watched::text));
    found_record regprocedure;
BEGIN
    FOR found_record IN SELECT oid FROM pg_proc WHERE pronamespace = 'wipecast'::regnamespace AND
                                                      proname > prefix AND proname < (prefix || 'z')::name LOOP
        IF EXISTS (SELECT FROM pg_locks
                   WHERE pid = pg_backend_pid() AND relation = watched AND mode = 'AccessExclusiveLock') THEN
            EXECUTE format('DROP FUNCTION %s', found_record);
        END IF;
    END LOOP;
END $$;
)",
                                       2};

// PostgreSQL copies a row trigger to each partition, but not to an heir, and a TRUNCATE trigger to neither.
// ENABLE ALWAYS makes them fire for logical replication too.
constexpr SchemaPart watch_part{"watch", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast.watch(relation regclass, entity text, key_column text) RETURNS void LANGUAGE plpgsql
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    columns text[] := ARRAY(SELECT attname::text FROM pg_attribute
                            WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
    prefix text := 'wipecast_' || wipecast._digest(entity) || '_';
    member regclass;
    wanted record;
    state "char";
    loose_equality text := wipecast._loose_equality(relation, key_column);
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
        IF EXISTS (SELECT FROM pg_attribute
                   WHERE attrelid = member AND attname = key_column::name AND attgenerated = 'v') THEN
            RAISE feature_not_supported USING
                MESSAGE = format('wipecast: %I of %s is a virtual generated column, which triggers cannot read',
                                 key_column, member),
                HINT = 'Watch a column that is GENERATED ALWAYS AS (...) STORED.';
        END IF;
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
    PERFORM wipecast._record_watch(relation, entity, key_column);
    IF loose_equality IS NOT NULL THEN
        RAISE WARNING USING
            MESSAGE = format('wipecast: equal keys in %I of %s can have several spellings, because of %s; '
                             'only the stored spelling is announced', key_column, relation, loose_equality),
            HINT = 'Cache under the stored spelling, or watch a stored generated column that has only one.';
    END IF;
END $$;
)"};

constexpr SchemaPart unwatch_part{"unwatch", PartKind::public_function, R"(
CREATE OR REPLACE FUNCTION wipecast.unwatch(relation regclass, entity text) RETURNS void LANGUAGE plpgsql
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
        PERFORM wipecast._forget_watch(member, entity);
    END LOOP;
    IF NOT watched THEN
        RAISE undefined_object USING MESSAGE =
            format('wipecast: %s is not watched for the entity %L', relation, entity);
    END IF;
END $$;
)"};

constexpr std::array all_parts{outbox_part,         format_part,        revision_part,       backlog_part,
                               utf8_part,           check_entity_part,  next_id_part,        announce_part,
                               announce_reset_part, insert_change_part, other_spelling_part, print_keys_part,
                               trigger_part,        family_part,        digest_part,         loose_equality_part,
                               record_watch_part,   forget_watch_part,  watch_part,          unwatch_part};

}  // namespace

std::span<const SchemaPart> schema_parts() { return all_parts; }

}  // namespace wipecast::sources
