"""The relay keeps its pace: when idle, under an old snapshot, and when the database's clock goes back."""

import glob
import statistics
import unittest

from harness import eventually
from postgres import BIN, Server
from relay_harness import RelayCase, Session, announcing, share_server, updates

SCANS = "WITH unseen|txid_current_snapshot.*outbox"


def setUpModule():
    share_server("shared_preload_libraries=pg_stat_statements", "autovacuum=off")


class CountingCase(RelayCase):
    def setUp(self):
        super().setUp()
        self.relay()
        self.sql("CREATE EXTENSION pg_stat_statements")

    def total(self, expression, pattern):
        return float(self.sql(f"SELECT {expression} FROM pg_stat_statements WHERE query ~ '{pattern}'") or 0)


class Polling(CountingCase):
    def test_a_lone_commit_is_claimed_within_a_few_polls(self):
        polls = []
        for key in range(9):
            self.sql(announcing(key) + "SELECT pg_stat_statements_reset()")
            self.await_backlog(0)
            polls.append(self.total("sum(calls)", "txid_current_snapshot"))
        # The claim that runs in any case comes once in 50 polls.
        self.assertLess(statistics.median(polls), 20)

    def test_most_polls_of_a_quiet_database_read_no_table(self):
        self.sql("SELECT pg_stat_statements_reset()")
        eventually(lambda: self.total("sum(calls)", "txid_current_snapshot") >= 100, "the polls")
        self.assertLess(self.total("sum(calls)", SCANS), self.total("sum(calls)", "txid_current_snapshot") / 2)


class OldSnapshot(CountingCase):
    """Deleted rows stay in the indexes."""

    def setUp(self):
        super().setUp()
        self.holder = Session(self, self.url)

    def drain(self, rows):
        """Returns the buffers that a scan for new rows read, on average."""
        self.sql("SELECT pg_stat_statements_reset(); INSERT INTO wipecast.outbox (entity, action, key)"
                 f"SELECT 'cube', 'update', n FROM generate_series(1, {rows}) n")
        self.await_backlog(0)
        return self.total("sum(shared_blks_hit + shared_blks_read) / sum(calls)", SCANS)

    def assert_flat(self, holding):
        self.holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ;" + holding)

        def lone_event():
            # The stretch before an event is scanned once more, so the first of these may pay for the last batch.
            return min(self.drain(1) for _ in range(3))
        self.drain(2000)
        early = lone_event()
        self.drain(20_000)
        late = lone_event()
        self.assertGreater(late, 0)
        self.assertLess(late, early + 50)

    def test_a_claim_reads_no_more_after_many_rows_while_a_reader_holds_it(self):
        self.assert_flat("SELECT 1")

    def test_a_claim_reads_no_more_after_many_rows_while_a_writer_holds_it(self):
        self.assert_flat(announcing("late"))
        self.holder.run("COMMIT")
        self.await_backlog(0)

    def test_rows_behind_the_cursor_are_found(self):
        self.holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        self.sql(announcing("first", "second"))
        self.await_backlog(0)
        self.sql("""INSERT INTO wipecast.outbox (id, entity, action, key, due) OVERRIDING SYSTEM VALUE VALUES
            (-1, 'cube', 'update', 'low id', DEFAULT), (-2, 'cube', 'update', 'long due', '1960-01-01')""")
        self.assertCountEqual(self.relayed(), updates("first", "second", "low id", "long due"))


class ClockGoesBack(RelayCase):
    def setUp(self):
        folder = self.folder()
        folder.chmod(0o755)
        self.clock = folder / "offset"
        self.set_clock("+0")
        [library] = glob.glob("/usr/lib/*/faketime/libfaketime.so.1")
        # Only the server may load it: its semaphore belongs to the first user that does, and root hands over.
        (folder / "initdb").symlink_to(BIN / "initdb")
        (folder / "postgres").write_text(
            f"#!/bin/sh\nLD_PRELOAD={library} FAKETIME_TIMESTAMP_FILE='{self.clock}' FAKETIME_NO_CACHE=1 "
            f"FAKETIME_DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 exec '{BIN}/postgres' \"$@\"\n")
        (folder / "postgres").chmod(0o755)
        self.server = Server(self, programs=folder)
        super().setUp()

    def set_clock(self, offset):
        next_offset = self.clock.with_suffix(".next")
        next_offset.write_text(offset + "\n")
        next_offset.replace(self.clock)

    def test_claimed_and_refused_rows_do_not_wait_for_it_and_the_backlog_shows_them(self):
        proxy, address = self.proxied_broker()
        proxy.swallow_all()
        killed = self.relay_to(address)
        # In one commit, or the relay may claim the first alone and then wait for the broker.
        self.sql("BEGIN;" + announcing("claimed", "refused") + "COMMIT")
        self.await_claim()
        killed.process.kill()
        killed.process.wait()
        self.sql("UPDATE wipecast.outbox SET refusal = 'not yet', due = now() + '1 minute' WHERE key = 'refused'")
        self.set_clock("-1h")
        eventually(lambda: self.sql("SELECT min(created) > now() + '59 minutes' FROM wipecast.outbox") == "t",
                   "the clock to go back")
        self.assertEqual(self.sql("SELECT age > '5 seconds' FROM wipecast.backlog"), "t")
        self.relay()
        self.assertCountEqual(self.relayed(), updates("claimed", "refused"))


if __name__ == "__main__":
    unittest.main()
