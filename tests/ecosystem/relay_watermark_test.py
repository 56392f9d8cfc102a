"""`relay --source` vouches for a mark once every row that was visible when it came has been accepted, and no sooner."""

import signal
import unittest

from harness import PROGRAMS, eventually
from postgres import Proxy, url_of
from relay_harness import Dialogue, Session, announcing, share_server
from relay_source_harness import SourceCase


def setUpModule():
    share_server("wal_level=logical", "shared_preload_libraries=pg_stat_statements", "autovacuum=off")


def row(key, **columns):
    """Inserts a row into the outbox as it is. Each value is SQL."""
    columns = {"id": "wipecast._next_id()", "entity": "'price'", "action": "'update'", "key": f"'{key}'", **columns}
    return (f"INSERT INTO wipecast.outbox ({', '.join(columns)}) OVERRIDING SYSTEM VALUE "
            f"VALUES ({', '.join(columns.values())});")


class WatchedCase(SourceCase):
    def setUp(self):
        super().setUp()
        self.watch_prices()


class LostRelay(WatchedCase):
    def test_a_cache_is_bypassed_however_the_relay_is_lost(self):
        # The example's database is a file, which changes with the table.
        file = self.folder() / "prices"
        file.write_text("tea 1")
        cache = Dialogue(self, [PROGRAMS / "coherent_cache", self.broker.address, "web-1", file])
        proxy = Proxy(self, self.server.port)
        url = url_of(proxy.port)
        relay = self.source("--timeout=500ms", url=url)
        self.assertEqual(cache.read(), "ready")
        faults = [("frozen", relay.freeze, relay.thaw), ("cut off", proxy.swallow_all, proxy.heal),
                  ("killed", relay.process.kill, self.source)]
        for cents, (name, fault, cure) in enumerate(faults, 2):
            with self.subTest(name):
                eventually(lambda old=cents - 1: cache.ask("tea") == f"tea={old} from the cache", "a hit")
                fault()
                file.write_text(f"tea {cents}")
                self.sql(f"UPDATE prices SET cents = {cents}")
                self.assert_not_vouched_for()
                self.assertEqual([cache.ask("tea") for _ in range(2)], [f"tea={cents} from the database"] * 2)
                self.assertEqual(self.broker.cli("status", "--check").returncode, 3)
                cure()
        eventually(lambda: cache.ask("tea") == "tea=4 from the cache", "a hit")

    def test_a_restart_of_the_database_is_a_reset(self):
        self.source()
        self.sync()
        before = self.resets()
        self.server.stop(signal.SIGQUIT)
        self.server.start()
        self.sync()
        self.assertGreater(self.resets(), before)


class WaitingRows(WatchedCase):
    def test_a_row_that_cannot_be_claimed_holds_the_watermark_back_whatever_its_id(self):
        relay = self.source()
        locker = Session(self, self.url)
        for key, columns in (("claimed", {"due": "now() + '2s'"}), ("copied", {"id": "-5"})):
            with self.subTest(key):
                self.sync()
                relay.freeze()
                self.sql(row(key, **columns))
                locker.run("BEGIN; SELECT FROM wipecast.outbox FOR UPDATE")
                relay.thaw()
                self.sql(announcing("later", entity="price"))
                self.assert_not_vouched_for()
                eventually(lambda: self.status()["backlog"] == 1, "the backlog")
                locker.run("COMMIT")
                self.sync()
                self.assertIn(("price", "update", key), self.logged())

    def test_a_refused_row_holds_it_back_and_giving_the_row_up_is_a_reset(self):
        self.source()
        self.sync()
        self.sql(row("tea", action="'upsert'"))
        self.await_reason("was refused: unknown action")
        self.assert_not_vouched_for()
        self.assert_is_a_gap("DELETE FROM wipecast.outbox")

    def test_an_open_transaction_does_not_hold_it_back_until_it_commits(self):
        self.source()
        writer = Session(self, self.url)
        writer.run("BEGIN; UPDATE prices SET cents = 2")
        self.assert_is_announced()
        writer.run("COMMIT")
        self.sync()
        self.assertIn(("price", "update", "tea"), self.logged())

    def test_it_goes_on_though_the_outbox_is_never_empty(self):
        # Each row that leaves brings another.
        self.sql(f"""
            CREATE FUNCTION again() RETURNS trigger LANGUAGE plpgsql AS $$
                BEGIN PERFORM wipecast.announce('other', 'update', 'k'); RETURN NULL; END $$;
            CREATE TRIGGER again AFTER DELETE ON wipecast.outbox FOR EACH ROW EXECUTE FUNCTION again();
            {announcing("first", entity="other")}""")
        self.source()
        for _ in range(3):
            self.assert_is_announced()
        self.assertNotEqual(self.sql("SELECT events FROM wipecast.backlog"), "0")

    def test_under_an_old_snapshot_it_skips_the_dead_rows_but_not_one_that_commits_late(self):
        self.sql("CREATE EXTENSION pg_stat_statements")
        holder, writer = Session(self, self.url), Session(self, self.url)
        holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM prices")
        self.sql("""INSERT INTO wipecast.outbox (id, entity, action, key) OVERRIDING SYSTEM VALUE
                    SELECT wipecast._next_id(), 'price', 'drop', '' FROM generate_series(1, 150000);
                    DELETE FROM wipecast.outbox""")
        self.source()
        skipping = "SELECT count(*) FROM pg_stat_statements WHERE query ~ 'WITH RECURSIVE span.*coalesce'"

        def await_skipping():
            self.sql("SELECT pg_stat_statements_reset()")
            eventually(lambda: self.assert_is_announced() or self.sql(skipping) != "0", "a survey that skips")
        await_skipping()
        # No relay claims this row, so only the survey can find it.
        writer.run("BEGIN;" + row("late", due="'infinity'"))
        for _ in range(8):
            await_skipping()
        writer.run("COMMIT")
        self.assert_not_vouched_for()


class TwoRelays(WatchedCase):
    MAX_LAG = "3s"

    def test_one_joins_and_the_other_dies_with_a_claim_and_nothing_is_reset_or_withheld(self):
        first = self.source()
        self.sync()
        before = self.resets()
        self.source()
        eventually(lambda: len(self.status()["processes"]) == 2, "the second relay")
        for _ in range(3):
            self.assert_is_announced()
        first.process.kill()
        self.sql(row("claimed", due="now() + '2s'"))
        done = self.broker.cli("sync", "--strict", "price")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(("price", "update", "claimed"), self.logged())
        self.assertEqual((self.resets(), self.status()["withheld"]), (before, []))


class Flags(SourceCase):
    def test_bad_ones_are_refused_before_anything_is_installed(self):
        for words, message in ((["--entity", "price"], "--entity needs --source"), (["--source", ""], "--source: "),
                               (["--source", "shop", "--entity", "all"], "--entity: .*built")):
            done = self.broker.cli("relay", self.url, "--install", *words)
            self.assertEqual(done.returncode, 2)
            self.assertRegex(done.stderr, message)
        self.assertEqual(self.sql("SELECT to_regnamespace('wipecast')"), "")


if __name__ == "__main__":
    unittest.main()
