-- What `wipecast relay --install` of the first release runs. Do not edit it: users' databases hold this.

CREATE SCHEMA wipecast;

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

CREATE FUNCTION wipecast._format() RETURNS bigint LANGUAGE sql AS 'SELECT 1';
GRANT EXECUTE ON FUNCTION wipecast._format TO PUBLIC;

CREATE VIEW wipecast.backlog AS
SELECT count(*) AS events, count(refusal) AS refused, greatest(clock_timestamp() - min(created), '0') AS age
FROM wipecast.outbox;

CREATE FUNCTION wipecast._utf8_or_null(value text) RETURNS bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN pg_catalog.convert_to(value, 'UTF8');
EXCEPTION WHEN untranslatable_character OR character_not_in_repertoire THEN
    RETURN NULL;
END $$;
GRANT EXECUTE ON FUNCTION wipecast._utf8_or_null TO PUBLIC;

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

CREATE FUNCTION wipecast.announce_reset(entity text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM wipecast._check_entity(entity);
    INSERT INTO wipecast.outbox (entity, action, key) VALUES (entity, 'reset', '');
    NOTIFY wipecast_outbox;
END $$;
REVOKE ALL ON FUNCTION wipecast.announce_reset FROM PUBLIC;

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

CREATE FUNCTION wipecast._family(root regclass) RETURNS SETOF regclass LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE family (member, depth) AS (
        SELECT root::oid, 0 UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN family ON inhparent = member)
    SELECT member::regclass FROM family ORDER BY depth
$$;
GRANT EXECUTE ON FUNCTION wipecast._family TO PUBLIC;

CREATE FUNCTION wipecast._digest(value text) RETURNS text LANGUAGE sql STABLE
SET search_path = pg_catalog, pg_temp AS $$
    SELECT left(encode(sha256(convert_to(value, 'UTF8')), 'hex'), 12)
$$;
GRANT EXECUTE ON FUNCTION wipecast._digest TO PUBLIC;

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
