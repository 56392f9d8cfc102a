"""Watched columns whose keys have several spellings, or cannot be read by a trigger."""

import subprocess
import unittest

from harness import ENVIRONMENT, PATIENCE
from postgres import BIN
from relay_harness import RelayCase, share_server


def setUpModule():
    share_server()


class Spellings(RelayCase):
    def warnings_of(self, statements):
        done = subprocess.run([BIN / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", self.url, "-c", statements],
                              env=ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stderr

    def test_a_key_is_announced_both_as_printed_and_as_cast_to_text(self):
        self.relay()
        self.sql("CREATE DOMAIN code AS char(4)")
        kinds = {"char(6)": ("ab", ["ab    ", "ab"]), "code": ("ab", ["ab  ", "ab"]), "char(2)": ("ab", ["ab"]),
                 "boolean": ("yes", ["t", "true"]), "inet": ("192.0.2.1", ["192.0.2.1", "192.0.2.1/32"]),
                 "text": ("ab ", ["ab "]), "varchar(6)": ("t", ["t"])}
        for n, (kind, (typed, _)) in enumerate(kinds.items()):
            self.sql(f"CREATE TABLE t{n} (k {kind}); SELECT wipecast.watch('t{n}', '{kind}', 'k');"
                     f"INSERT INTO t{n} VALUES ('{typed}'); UPDATE t{n} SET k = k; DELETE FROM t{n}")
        self.assertCountEqual(self.relayed(), [(kind, action, key) for kind, (_, keys) in kinds.items()
                                               for action in ("create", "update", "drop") for key in keys])

    def test_a_changed_key_drops_both_old_spellings(self):
        self.relay()
        self.sql("CREATE TABLE t (k char(3)); INSERT INTO t VALUES ('a'); SELECT wipecast.watch('t', 'e', 'k');"
                 "UPDATE t SET k = 'abc'")
        self.assertCountEqual(self.relayed(), [("e", "drop", "a  "), ("e", "drop", "a"), ("e", "create", "abc")])

    def test_an_open_session_goes_on_when_the_key_changes_its_type(self):
        self.relay()
        self.sql("CREATE TABLE t (k int); SELECT wipecast.watch('t', 'e', 'k')")
        for n, kind in enumerate(["int", "bigint", "numeric(20)", "text", "char(1)"]):
            self.sql(f"ALTER TABLE t ALTER k TYPE {kind}; INSERT INTO t VALUES ('{n}')")
        self.assertEqual(self.relayed(), [("e", "create", str(n)) for n in range(5)])

    def test_a_key_is_never_cast_by_the_code_of_its_type(self):
        self.relay()
        self.sql("""CREATE TYPE size AS ENUM ('small');
            CREATE FUNCTION as_text(size) RETURNS text LANGUAGE sql AS $$SELECT 'cast'$$;
            CREATE FUNCTION as_json(size) RETURNS json LANGUAGE sql AS $$SELECT '"cast"'::json$$;
            CREATE CAST (size AS text) WITH FUNCTION as_text AS IMPLICIT;
            CREATE CAST (size AS json) WITH FUNCTION as_json;
            CREATE TABLE t (k size); SELECT wipecast.watch('t', 'e', 'k'); INSERT INTO t VALUES ('small')""")
        self.assertEqual(self.relayed(), [("e", "create", "small")])

    def test_watch_warns_where_equal_keys_have_several_spellings(self):
        self.install()
        self.sql("CREATE EXTENSION citext; CREATE DOMAIN email AS citext; CREATE TYPE pair AS (a int, b numeric)")
        causes = {"citext": "type citext", "email": "type citext", "numeric": "type numeric",
                  "numeric(8, 2)": "type numeric", "numeric[]": "type numeric", "numrange": "type numeric",
                  "pair": "type numeric", "float8": "type float8", "interval": "type interval", "jsonb": "type jsonb"}
        if self.sql("SELECT count(*) > 0 FROM pg_collation WHERE collprovider = 'i'") == "t":
            self.sql("CREATE COLLATION blind "
                     "(provider = icu, locale = '@colStrength=secondary', deterministic = false)")
            causes["text COLLATE blind"] = "collation blind"
        for n, (kind, cause) in enumerate(causes.items()):
            with self.subTest(kind):
                said = self.warnings_of(f"CREATE TABLE t{n} (k {kind}); SELECT wipecast.watch('t{n}', 'e', 'k')")
                self.assertRegex(said, f"WARNING: .*public.t{n} can have several spellings, because of the {cause}")
        self.assertEqual(self.sql("SELECT count(DISTINCT tgrelid) FROM pg_trigger"), str(len(causes)))

    def test_watch_warns_of_a_column_that_an_index_makes_case_blind(self):
        self.install()
        self.sql('CREATE TABLE t (id int, name text, "Mail" varchar(80)); CREATE UNIQUE INDEX a ON t (lower(name));'
                 'CREATE UNIQUE INDEX b ON t (id, upper("Mail"))')
        self.assertIn("case-blind index public.a", self.warnings_of("SELECT wipecast.watch('t', 'e', 'name')"))
        self.assertIn("case-blind index public.b", self.warnings_of("SELECT wipecast.watch('t', 'e', 'Mail')"))
        self.assertEqual(self.warnings_of("SELECT wipecast.watch('t', 'e', 'id')"), "")

    def test_watch_is_silent_about_keys_with_one_spelling(self):
        self.install()
        kinds = ["bigint", "numeric(20)", "text", 'text COLLATE "C"', "char(6)", "uuid", "date", "int[]"]
        self.assertEqual(self.warnings_of("".join(
            f"CREATE TABLE t{n} (k {kind} PRIMARY KEY, price numeric); SELECT wipecast.watch('t{n}', 'e', 'k');"
            for n, kind in enumerate(kinds))), "")


class VirtualColumns(RelayCase):
    def setUp(self):
        super().setUp()
        if int(self.sql("SHOW server_version_num")) < 180000:
            self.skipTest("virtual generated columns need PostgreSQL 18")
        self.relay()
        self.sql("CREATE TABLE t (a int, virtual int GENERATED ALWAYS AS (a + 1),"
                 "stored int GENERATED ALWAYS AS (a + 2) STORED)")

    def test_watch_refuses_one_and_takes_a_stored_one(self):
        self.assert_refused("SELECT wipecast.watch('t', 'e', 'virtual')", r"virtual generated column.*\n.*STORED")
        self.sql("SELECT wipecast.watch('t', 'e', 'stored'); INSERT INTO t VALUES (1)")
        self.assertEqual(self.relayed(), [("e", "create", "3")])

    def test_a_watched_column_that_has_become_one_resets_its_entity(self):
        self.sql("SELECT wipecast.watch('t', 'e', 'stored'); ALTER TABLE t DROP stored;"
                 "ALTER TABLE t RENAME virtual TO stored; INSERT INTO t VALUES (1)")
        self.assertEqual(self.relayed(), [("e", "reset", "")])


if __name__ == "__main__":
    unittest.main()
