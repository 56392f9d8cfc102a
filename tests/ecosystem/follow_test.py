"""What `wipecast follow` announces, what it refuses, and what it does when a migration changes its tables."""

import time
import unittest

from follow_harness import PRICES, RESET, VERSION, FollowCase
from harness import eventually
from postgres import url_of
from relay_harness import Session, share_server

PARTS = """CREATE TABLE parts (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
    CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
    CREATE TABLE high (n int, id int PRIMARY KEY);
    ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (10) TO (20)"""
SWAP = """BEGIN; CREATE TABLE copy (LIKE prices INCLUDING ALL); INSERT INTO copy TABLE prices; DROP TABLE prices;
    ALTER TABLE copy RENAME TO prices; COMMIT"""


def setUpModule():
    share_server("wal_level=logical")


class Changes(FollowCase):
    def test_each_kind_of_write_is_announced_and_the_slot_goes_with_the_follower(self):
        follower = self.follow()
        self.sql("""BEGIN; INSERT INTO prices VALUES ('never', 1); ROLLBACK; INSERT INTO prices VALUES ('jam', 1);
            UPDATE prices SET cents = 2 WHERE item = 'tea'; UPDATE prices SET item = 'thé' WHERE item = 'tea';
            SELECT pg_logical_emit_message(true, 'wipecast', 'not a marker'), pg_logical_emit_message(false, 'x', '');
            DELETE FROM prices WHERE item = 'jam'""")
        self.assertCountEqual(self.news(), [("price", *event) for event in [
            ("create", "jam"), ("update", "tea"), ("drop", "tea"), ("create", "thé"), ("drop", "jam")]])
        self.sql("TRUNCATE prices")
        self.assertEqual(set(self.news()), {RESET})
        self.assertEqual(self.sql("SELECT temporary FROM pg_replication_slots"), "t")
        self.assertEqual(follower.stop(), 0)
        self.await_slots(0)

    def test_keys_are_the_text_that_the_triggers_announce(self):
        self.sql("CREATE DOMAIN code AS char(4); CREATE TYPE size AS ENUM ('small')")
        kinds = {"bigint": "42", "char(6)": "ab", "code": "ab", "boolean": "yes", "inet": "192.0.2.1", "size": "small",
                 "timestamptz": "2024-03-01 12:00+01", "date": "2024-03-01", "interval": "1 day 2 hours",
                 "text": "a\tb ", "float8": "0.30000000000000004", "bytea": "ab", "int[]": "{1, 2}",
                 "regclass": "prices", "uuid": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"}
        for n, kind in enumerate(kinds):
            self.sql(f"CREATE TABLE t{n} (k {kind}); ALTER TABLE t{n} REPLICA IDENTITY FULL")
        odd = ("-cDateStyle=German -cTimeZone=Asia/Tokyo -cIntervalStyle=iso_8601 -cextra_float_digits=-3 "
               "-cbytea_output=escape")
        follower = self.follow(tables=[PRICES, *(f"t{n}:log {n}:k" for n in range(len(kinds)))],
                               url=self.url + "?options=" + odd.replace(" ", "%20").replace("=", "%3D"))
        self.install()
        for n, typed in enumerate(kinds.values()):
            self.sql(f"SET client_min_messages = error; SELECT wipecast.watch('t{n}', 'log {n}', 'k');"
                     f"INSERT INTO t{n} VALUES ('{typed}'), (NULL); UPDATE t{n} SET k = k;"
                     f"UPDATE t{n} SET k = CASE WHEN k IS NULL THEN '{typed}'::{list(kinds)[n]} END; DELETE FROM t{n}")
        by_triggers = self.sql("SELECT entity, action, key, '' FROM wipecast.outbox").split("\n")
        by_log = ["|".join((*event, "")) for event in self.news() if event[1] != "reset"]
        self.assertCountEqual(by_log, by_triggers)
        self.assertIn("log 6|create|2024-03-01 11:00:00+00|", by_log)
        self.assertRegex(follower.log(), '"k" of public.t10 can have several spellings, because of the type float8')

    def test_a_toasted_key_is_announced_and_one_that_is_too_long_resets(self):
        self.sql("ALTER TABLE prices ALTER item SET STORAGE EXTERNAL;"
                 "CREATE TABLE notes (k text); ALTER TABLE notes REPLICA IDENTITY FULL")
        self.follow(tables=[PRICES, "notes:note:k"])
        key = "k" * 2500
        self.write(key)
        self.sql("UPDATE prices SET cents = 2 WHERE item <> 'tea'; INSERT INTO notes VALUES (repeat('k', 8193))")
        self.assertCountEqual(self.news(), [("price", "create", key), ("price", "update", key), ("note", "reset", "")])

    def test_partitions_heirs_and_odd_names_are_followed(self):
        self.sql(PARTS + '; CREATE TABLE heir (PRIMARY KEY (item)) INHERITS (prices);'
                 'CREATE TABLE "a:b\'$$" ("My id" int PRIMARY KEY)')
        self.follow(tables=[PRICES, "parts:part:id", '"a:b\'$$":odd:one:My id'])
        self.sql("""INSERT INTO parts VALUES (1, 7); UPDATE parts SET id = 11; INSERT INTO heir VALUES ('jam');
            INSERT INTO "a:b'$$" VALUES (5)""")
        self.assertCountEqual(self.news(), [("part", "create", "1"), ("part", "drop", "1"), ("part", "create", "11"),
                                            ("price", "create", "jam"), ("odd:one", "create", "5")])
        for change in "TRUNCATE low", "ALTER TABLE parts DETACH PARTITION high", "DROP TABLE low":
            self.sql(change)
            self.sync()
            eventually(lambda: ("part", "reset", "") in self.logged()[self.events_seen:], change)
            self.assertNotIn(RESET, self.news())

    def test_a_transaction_over_the_limit_is_one_reset(self):
        self.follow("--reset-above", "50")
        self.sql("INSERT INTO prices SELECT n, n FROM generate_series(1, 50) n")
        self.assertEqual(len(self.news()), 50)
        self.sql("UPDATE prices SET cents = 0")
        self.assertEqual(self.news(), [RESET])

    def test_a_commit_is_held_until_it_is_visible_and_holds_up_no_other(self):
        self.follow()
        finish = self.commit_unseen("UPDATE prices SET cents = 2")
        self.assert_follows()
        finish()
        eventually(lambda: self.sql("SELECT cents FROM prices WHERE item = 'tea'") == "2", "the commit")
        self.assertEqual(self.news(), [("price", "update", "tea")])

    def test_nothing_is_vouched_for_while_a_commit_from_before_the_slot_is_invisible(self):
        self.follow().stop()
        # The server makes a slot in two waits. What commits during the second is in neither, and is never streamed.
        first, second = Session(self, self.url), Session(self, self.url)
        [xid] = first.run("BEGIN; SELECT pg_current_xact_id()")
        follower = self.start_follower()
        awaited = "SELECT transactionid FROM pg_locks WHERE NOT granted"
        eventually(lambda: self.sql(awaited) == xid, "the first wait")
        [xid] = second.run("BEGIN; SET LOCAL synchronous_commit = local; SELECT pg_current_xact_id()")
        first.run("COMMIT")
        eventually(lambda: self.sql(awaited) == xid, "the second wait")
        finish = self.commit_unseen("UPDATE prices SET cents = 2")
        second.run("COMMIT")
        eventually(lambda: self.sql("SELECT state FROM pg_stat_replication") == "streaming", "the stream")
        writer = self.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
        follower.await_log(f"waiting for transactions that began earlier to end; the oldest is process {writer}")
        self.await_withheld("waiting for transactions")
        self.assertEqual(self.logged()[self.events_seen:], [])
        finish()
        self.assertEqual(self.news(), [RESET])

    def test_killing_either_of_two_followers_causes_no_reset_and_no_bypass(self):
        followers = [self.follow()]
        listener = self.broker.listener("listener", "price")
        for turn, victim in enumerate([0, 1]):
            followers.append(self.start_follower())
            followers[-1].await_log("following")
            self.sync()
            self.sync()
            followers.pop(victim).process.kill()
            # Until its last watermark is older than max-lag, and the broker has given it up.
            outdated = time.monotonic() + 2
            while time.monotonic() < outdated or len(self.source()["processes"]) > 1:
                self.assertEqual(self.source()["withheld"], [])
                time.sleep(0.02)
            self.assertEqual(self.news(), [])
            self.assert_follows(f"after {turn}")
        self.assertEqual({line["type"] for line in listener.json_lines()}, {"ready", "event"})


class Migrations(FollowCase):
    max_lag = "1s"

    def test_with_install_a_table_that_was_swapped_for_its_copy_is_reset_and_followed_again(self):
        self.follow()
        self.sql(SWAP)
        self.assertIn(RESET, self.news())
        self.assert_follows()

    def test_without_install_it_is_not_vouched_for_until_it_is_published(self):
        self.sql("CREATE PUBLICATION wipecast_shop FOR TABLE prices")
        self.follow(install=False)
        self.sql(SWAP)
        self.await_withheld("public.prices is not in the publication wipecast_shop")
        self.assertEqual(self.published(), [])
        self.sql("ALTER PUBLICATION wipecast_shop ADD TABLE prices")
        self.assertIn(RESET, self.news())
        self.assert_follows()

    def test_under_a_parent_that_the_user_published_a_new_partition_resets_only_its_entity(self):
        self.sql(PARTS + "; CREATE PUBLICATION wipecast_shop FOR TABLE prices, parts")
        self.follow(tables=[PRICES, "parts:part:id"], install=False)
        self.sql("CREATE TABLE rest PARTITION OF parts DEFAULT")
        self.sync()
        self.sql("INSERT INTO parts VALUES (99)")
        self.assertCountEqual(self.news(), [("part", "reset", ""), ("part", "create", "99")])

    def test_whatever_changes_rows_or_hides_them_from_the_log_is_a_gap(self):
        self.follow()
        alter = "ALTER PUBLICATION wipecast_shop"
        hidden = "UPDATE prices SET cents = cents + 1"
        for n, change in enumerate([
                "ALTER TABLE prices ALTER cents TYPE bigint USING cents * 2",
                "ALTER TABLE prices ADD note text DEFAULT 'new'",
                f"BEGIN; {alter} DROP TABLE prices; {hidden}; {alter} ADD TABLE prices; COMMIT",
                f"{alter} SET (publish = 'insert'); {hidden}",
                f"DROP PUBLICATION wipecast_shop; {hidden}"]):
            with self.subTest(change):
                self.sql(change)
                self.assertIn(RESET, self.news())
                self.assert_follows(f"after {n}")

    def test_a_change_of_the_publication_counts_before_it_is_visible(self):
        self.follow()
        finish = self.commit_unseen("ALTER PUBLICATION wipecast_shop DROP TABLE prices")
        self.await_withheld("public.prices is leaving the publication")
        finish()
        self.assertIn(RESET, self.news())

    def test_no_write_fails_on_a_new_partition_or_for_long_on_a_table_that_lost_its_key(self):
        self.sql("CREATE TABLE parts (id int) PARTITION BY LIST (id)")
        follower = self.follow(tables=[PRICES, "parts:price:id"])
        self.sql("CREATE TABLE one PARTITION OF parts DEFAULT; INSERT INTO parts VALUES (1); DELETE FROM parts")
        self.await_withheld("public.one has no replica identity")
        self.sql("ALTER TABLE one REPLICA IDENTITY FULL")
        self.assertIn(RESET, self.news())
        self.assertEqual(self.published(), ["one", "prices"])
        self.sql("ALTER TABLE prices DROP CONSTRAINT prices_pkey")
        follower.await_log("DROP TABLE ONLY public.prices")
        self.sql("UPDATE prices SET cents = 3")


class Refusals(FollowCase):
    def test_every_unfit_table_is_named_with_its_remedy(self):
        self.sql("""CREATE TABLE bare (id int); CREATE TABLE late (id int PRIMARY KEY DEFERRABLE);
            CREATE UNLOGGED TABLE quick (id int PRIMARY KEY); CREATE VIEW seen AS TABLE prices;
            CREATE TABLE made (a int PRIMARY KEY, id int GENERATED ALWAYS AS (a) STORED);
            CREATE TABLE extra (a int, id int, PRIMARY KEY (a) INCLUDE (id));
            CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF parts DEFAULT;
            ALTER TABLE parts REPLICA IDENTITY FULL""")
        said = self.refusal("--install", tables=[PRICES, "seen:e:item", "prices:e:Item", *(
            f"{table}:e:id" for table in ["bare", "late", "quick", "made", "extra", "parts"])])
        for remedy in ["bare has no replica identity.*ALTER TABLE public.bare REPLICA IDENTITY FULL",
                       "late has no replica identity.*not deferrable", "quick is unlogged.*SET LOGGED",
                       "seen is a view.*follow the tables", 'prices has no column "Item"',
                       "one has no replica identity",
                       "id of public.made is a generated column", "identity of public.extra lacks id.*USING INDEX"]:
            self.assertRegex(said, remedy)
        self.assertRegex(self.refusal(tables=["prcies:e:id", "a.b.c.d:e:id"]),
                         'no table "prcies"(.|\n)*cannot look up the table "a.b.c.d"')

    def test_a_full_identity_with_a_generated_column_is_refused_where_it_would_break_updates(self):
        self.sql("ALTER TABLE prices ADD twice int GENERATED ALWAYS AS (2 * cents) STORED, REPLICA IDENTITY FULL")
        if VERSION >= 18:
            self.assertIn("has a generated column, so its UPDATE", self.refusal("--install"))
        else:
            self.follow()
        self.sql("UPDATE prices SET cents = 2")

    def test_a_role_needs_replication_and_an_owner_can_run_the_statements_that_it_is_shown(self):
        self.sql("CREATE ROLE reader LOGIN")
        url = url_of(self.server.port, user="reader")
        said = self.refusal("--install", url=url)
        for remedy in "ALTER ROLE reader REPLICATION", "needs CREATE on the database", "must own public.prices":
            self.assertIn(remedy, said)
        self.sql("ALTER ROLE reader REPLICATION")
        self.sql(self.refusal(url=url).split("`")[1])
        self.follow(url=url, install=False)
        self.assert_follows()

    def test_it_never_becomes_a_synchronous_standby(self):
        follower = self.follow()
        has_no_flush = "SELECT write_lsn IS NOT NULL AND flush_lsn IS NULL FROM pg_stat_replication"
        eventually(lambda: self.sql(has_no_flush) == "t", "a status with no flush")
        self.addCleanup(self.set_standbys, "")
        self.set_standbys("*")
        self.assertIn("list only the real standbys", self.refusal())
        follower.await_log("synchronous_standby_names")
        self.await_slots(0)
        self.set_standbys("")
        self.assertEqual(self.news(), [RESET])

    def test_a_follower_that_dies_while_it_waits_for_its_slot_leaves_none(self):
        writer = Session(self, self.url)
        writer.run("BEGIN; UPDATE prices SET cents = 2")
        follower = self.start_follower("--install")
        self.await_slots(1)
        self.write("jam")
        follower.process.kill()
        self.await_slots(0)

    def test_bad_usage_exits_2(self):
        whole = [self.url, "--source", "shop", "--table", PRICES]
        for words, message in [(whole[1:], "needs the URL"), (whole[:3], "needs --table"),
                               ([self.url, *whole[3:]], "needs --source"), ([*whole, "a:b:c"], "--table before each"),
                               ([*whole, "--table", "prices:item"], "not TABLE:ENTITY:COLUMN"),
                               ([*whole, "--table", "prices:all:item"], '"all"'),
                               ([*whole, "--timeout", "10ms"], "from 2s to 1h")]:
            done = self.broker.cli("follow", *words)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(message, done.stderr)


class OldServer(FollowCase):
    versions = range(14)

    def test_it_is_refused_by_its_version(self):
        self.assertRegex(self.refusal("--install"), rf"has version {VERSION}\.\d+.*, and follow needs 14 or newer")


if __name__ == "__main__":
    unittest.main()
