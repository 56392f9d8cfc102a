"""`relay --source` vouches only while its watches are whole, and whatever may have hidden a write is a reset."""

import unittest
from pathlib import Path

from harness import eventually
from postgres import Pool, sql
from relay_harness import Session, share_server
from relay_source_harness import SourceCase

# These are the names that wipecast.watch gives the triggers for the entity "price" and the column "item".
ROW = "wipecast_683b531f41ec_4a33eacd5fa6"
TRUNCATE = "wipecast_683b531f41ec_truncate"
SWAP = """BEGIN; CREATE TABLE copy (LIKE prices INCLUDING ALL); INSERT INTO copy TABLE prices; {};
          ALTER TABLE copy RENAME TO prices; COMMIT"""
SILENT = """CREATE OR REPLACE FUNCTION wipecast.announce_change() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RETURN NULL; END'"""
PARTITIONS = """
    CREATE TABLE parts (item text, cents int) PARTITION BY RANGE (item);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM ('a') TO ('m');
    CREATE TABLE heir () INHERITS (prices);
    SELECT wipecast.watch('parts', 'price', 'item'), wipecast.watch('prices', 'price', 'item')"""


def remade(trigger):
    return f"""BEGIN; DROP TRIGGER {ROW} ON prices; CREATE TRIGGER {ROW} {trigger};
               ALTER TABLE prices ENABLE ALWAYS TRIGGER {ROW}; COMMIT"""


OURS = "EXECUTE FUNCTION wipecast.announce_change('price', 'item')"
# Each has what the relay says of it, and a table whose writes it would hide.
BREAKAGES = [
    (f"DROP TRIGGER {ROW} ON prices", "trigger on public.prices is missing", "prices"),
    (f"DROP TRIGGER {TRUNCATE} ON prices", "TRUNCATE trigger on public.prices", "prices"),
    (f"BEGIN; DROP TRIGGER {ROW} ON prices; DROP TRIGGER {TRUNCATE} ON prices; COMMIT", "is missing", "prices"),
    ("ALTER TABLE prices DISABLE TRIGGER ALL", "trigger on public.prices is disabled", "prices"),
    (f"ALTER TABLE prices ENABLE TRIGGER {ROW}", "not enabled ALWAYS", "prices"),
    (f"ALTER TABLE low DISABLE TRIGGER {ROW}", "trigger on public.low is disabled", "parts"),
    (f"DROP TRIGGER {ROW} ON heir", "trigger on public.heir is missing", "heir"),
    ("CREATE TABLE late () INHERITS (prices)", "trigger on public.late is missing", "late"),
    (remade(f"AFTER DELETE ON prices FOR EACH ROW {OURS}"), "was changed", "prices"),
    (remade(f"AFTER INSERT OR UPDATE OF item OR DELETE ON prices FOR EACH ROW {OURS}"), "was changed", "prices"),
    (remade(f"AFTER INSERT OR UPDATE OR DELETE ON prices FOR EACH ROW WHEN (false) {OURS}"), "was changed", "prices"),
    (remade("AFTER INSERT OR UPDATE OR DELETE ON prices FOR EACH ROW " + OURS.replace("item", "cents")),
     "was changed", "prices"),
    (SILENT, "wipecast.announce_change was changed", "prices"),
    ("ALTER FUNCTION wipecast._print_keys SET TimeZone = 'Asia/Tokyo'", "wipecast._print_keys was changed", "prices"),
    (SWAP.format("DROP TABLE prices CASCADE"), "trigger on public.prices is missing", "prices"),
    (SWAP.format("ALTER TABLE prices RENAME TO former"), "trigger on public.prices is missing", "prices"),
]


def setUpModule():
    share_server()


class Watches(SourceCase):
    MAX_LAG = "400ms"

    def setUp(self):
        super().setUp()
        self.watch_prices()

    def test_with_install_each_breakage_is_mended_and_reset(self):
        self.sql(PARTITIONS)
        relay = self.source("--install")
        self.sync()
        for statements, cause, table in BREAKAGES:
            with self.subTest(statements):
                said = len(relay.log())
                self.assert_is_a_gap(statements)
                self.assertIn(cause, relay.log()[said:])
                self.assert_is_announced(table)

    def test_without_install_a_swapped_table_is_not_vouched_for_until_it_is_watched_again(self):
        self.sql(PARTITIONS)
        self.source()
        self.sync()
        self.sql(SWAP.format("DROP TABLE prices CASCADE"))
        self.assert_not_vouched_for()
        self.await_reason("the trigger on public.prices is missing")
        self.assertEqual(self.broker.cli("status", "--check").returncode, 3)
        self.assert_is_a_gap("SELECT wipecast.watch('prices', 'price', 'item')")
        self.assert_is_announced()

    def test_a_swap_while_no_relay_runs_is_noticed_though_the_old_table_is_still_watched(self):
        self.sql(SWAP.format("ALTER TABLE prices RENAME TO former"))
        self.sql("CREATE USER stranger; GRANT USAGE ON SCHEMA wipecast TO stranger; SET ROLE stranger;"
                 "SELECT wipecast._forget_watch('prices', 'price'); RESET ROLE")
        self.source()
        self.await_reason("the trigger on public.prices is missing")
        self.source("--install")
        self.sync()
        self.assert_is_announced()

    def test_what_leaves_the_watches_whole_but_may_have_hidden_a_write_is_a_reset(self):
        self.sql(PARTITIONS + "; CREATE TABLE high (LIKE parts); INSERT INTO high VALUES ('tea', 2)")
        self.source()
        self.sync()
        restore = self.sql("SELECT pg_get_functiondef('wipecast.announce_change'::regproc)")
        for statements in (
                f"ALTER TABLE prices DISABLE TRIGGER {ROW}; ALTER TABLE prices ENABLE ALWAYS TRIGGER {ROW}",
                f"ALTER TABLE low DISABLE TRIGGER {ROW}; ALTER TABLE low ENABLE ALWAYS TRIGGER {ROW}",
                "SELECT wipecast.unwatch('prices', 'price'), wipecast.watch('prices', 'price', 'item')",
                f"{SILENT}; {restore}",
                "ALTER TABLE prices ALTER cents TYPE bigint USING cents + 1",
                "ALTER TABLE prices ADD tax int DEFAULT 7",
                "ALTER TABLE prices RENAME TO away; ALTER TABLE away RENAME TO prices",
                "ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM ('m') TO ('z')",
                "TRUNCATE high",
                "DROP TABLE high",
                "ALTER TABLE parts DETACH PARTITION low",
                "UPDATE prices SET cents = 9; TRUNCATE wipecast.outbox"):
            with self.subTest(statements):
                self.assert_is_a_gap(f"BEGIN; {statements}; COMMIT")

    def test_ordinary_work_resets_nothing(self):
        self.source("--install")
        self.sync()
        before = self.resets()
        self.sql("UPDATE prices SET cents = 2; VACUUM (ANALYZE, FREEZE) prices, wipecast.outbox;"
                 "CREATE INDEX ON prices (cents); CREATE TABLE other (k int); SELECT wipecast.watch('other', 'o', 'k')")
        self.install()
        self.assert_is_announced()
        self.assertEqual(self.resets(), before)

    def test_a_write_under_a_replaced_function_is_waited_for_after_the_function_is_back(self):
        self.source()
        self.sync()
        restore = self.sql("SELECT pg_get_functiondef('wipecast.announce_change'::regproc)")
        writer = Session(self, self.url)
        self.sql(SILENT)
        writer.run("BEGIN; UPDATE prices SET cents = 2")
        self.sql(restore)
        self.await_reason("is still open")
        before = self.resets()
        writer.run("COMMIT")
        self.sync()
        self.assertGreater(self.resets(), before)

    def test_mending_never_queues_for_a_lock(self):
        self.sql(f"DROP TRIGGER {ROW} ON prices")
        writer = Session(self, self.url)
        writer.run("BEGIN; UPDATE prices SET cents = 2")
        self.source("--install")
        tries = set()

        def has_tried_twice():
            self.assertEqual(self.sql("SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'relation'"), "0")
            tries.update(self.sql("SELECT query_start FROM pg_stat_activity WHERE wait_event = 'PgSleep'").splitlines())
            return len(tries) >= 2
        eventually(has_tried_twice, "two attempts")
        writer.run("COMMIT")
        self.sync()
        self.assert_is_announced()

    def test_watches_that_come_and_go_are_taken_up_and_unwatch_is_not_undone(self):
        odd = '"it\'s $$ ""é"""'
        self.sql("SELECT wipecast.unwatch('prices', 'price')")
        self.source("--install")
        self.await_reason("feeds that entity")
        self.assert_is_a_gap(f"CREATE TABLE {odd} (item text);"
                             f"SELECT wipecast.watch($q${odd}$q$, 'price', 'item')")
        self.assert_is_a_gap(f"ALTER TABLE {odd} DISABLE TRIGGER ALL")
        self.assert_is_announced(odd)
        self.sql(f"SELECT wipecast.unwatch($q${odd}$q$, 'price')")
        self.await_reason("no table is watched for it")
        self.assertEqual(self.sql("SELECT count(*) FROM pg_trigger WHERE tgname LIKE 'wipecast%'"), "0")

    def test_an_entity_that_is_announced_in_sql_still_needs_its_watches_whole(self):
        self.sql("ALTER TABLE prices DISABLE TRIGGER ALL")
        self.source("--entity", "order", "--entity", "price")
        self.await_reason("is disabled")
        self.assert_is_a_gap("SELECT wipecast.unwatch('prices', 'price')")

    def test_a_role_with_only_the_relays_rights_vouches_and_says_why_it_cannot_mend(self):
        self.sql("CREATE USER relay; GRANT USAGE ON SCHEMA wipecast TO relay;"
                 "GRANT SELECT, UPDATE, DELETE ON wipecast.outbox TO relay")
        self.source("--install", url=self.url.replace("postgres@", "relay@"))
        self.assert_is_announced()
        self.sql("ALTER TABLE prices DISABLE TRIGGER ALL")
        self.await_reason("cannot mend it")


class FirstRevision(SourceCase):
    def setUp(self):
        super().setUp()
        sql(self.url, Path(__file__).with_name("relay_revision_1.sql").read_text())
        self.sql("CREATE TABLE prices (item text); SELECT wipecast.watch('prices', 'price', 'item')")

    def test_its_watches_get_their_records_with_the_upgrade(self):
        relay = self.source("--install")
        self.sync()
        self.assertEqual(relay.stop(), 0)
        self.sql(SWAP.format("ALTER TABLE prices RENAME TO former"))
        self.source()
        self.await_reason("the trigger on public.prices is missing")

    def test_it_is_vouched_for_as_it_is_through_a_pool(self):
        self.source(url=Pool(self, self.server).url)
        self.assert_is_announced()
        self.assertEqual(self.sql("SELECT to_regproc('wipecast._revision')"), "")
        self.sql("SELECT wipecast.unwatch('prices', 'price')")
        self.await_reason("no table is watched for it")
        self.assert_is_a_gap("SELECT wipecast.watch('prices', 'price', 'item')")
        self.sql(SWAP.format("ALTER TABLE prices RENAME TO former"))
        self.await_reason("the trigger on public.prices is missing")
        self.sql("SELECT wipecast.watch('prices', 'price', 'item');" + SILENT)
        self.await_reason("wipecast.announce_change was changed")


if __name__ == "__main__":
    unittest.main()
