"""`wipecast follow` while PostgreSQL, the broker or the follower itself is killed, frozen or cut off."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

from follow_harness import PRICES, RESET, FollowCase
from harness import eventually
from postgres import Proxy, Server, url_of
from relay_harness import Session, share_server


def setUpModule():
    share_server("wal_level=logical")


def peak_mib(program):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{program.process.pid}/status").read_text())[1]) / 1024


class Faults(FollowCase):
    max_lag = "1s"

    def assert_recovers(self):
        self.assertIn(RESET, self.news())
        self.assert_follows()
        self.await_slots(1)

    def test_the_database_stops_promptly_or_crashes(self):
        self.server = Server(self, settings=["wal_level=logical"])
        self.setUp()
        self.follow()
        for how in signal.SIGINT, signal.SIGQUIT:
            self.server.stop(how)
            self.await_withheld("PostgreSQL at")
            self.server.start()
            self.session = Session(self, self.url)
            self.sql("DELETE FROM prices")
            self.assert_recovers()

    def test_the_database_is_cut_off(self):
        proxy = Proxy(self, self.server.port)
        self.follow("--timeout", "2s", url=url_of(proxy.port))
        proxy.swallow_all()
        self.write("unheard")
        self.await_withheld("PostgreSQL at")
        self.await_slots(0)
        proxy.heal()
        self.assert_recovers()

    def test_the_process_that_sends_the_log_is_frozen(self):
        follower = self.follow("--timeout", "2s")
        sender = int(self.sql("SELECT active_pid FROM pg_replication_slots"))
        os.kill(sender, signal.SIGSTOP)
        try:
            self.write("unheard")
            follower.await_log("its log has been silent for 2s")
            self.assertIn(RESET, self.news())
        finally:
            os.kill(sender, signal.SIGCONT)
        self.assert_follows()
        self.await_slots(1)

    def test_a_frozen_follower_loses_its_slot(self):
        follower = self.follow("--timeout", "2s")
        follower.freeze()
        self.await_slots(0)
        self.write("unheard")
        self.await_withheld("has not vouched")
        follower.thaw()
        self.assert_recovers()

    def test_a_broker_that_was_killed_gets_what_was_committed_meanwhile(self):
        self.follow()
        self.broker.process.kill()
        self.broker.process.wait()
        event = self.write("meanwhile")
        self.start_broker()
        self.assertIn(event, self.news())
        self.assert_follows()

    def test_a_short_freeze_of_the_broker_loses_nothing(self):
        follower = self.follow("--timeout", "2s")
        self.broker.freeze()
        self.sql("INSERT INTO prices SELECT n, n FROM generate_series(1, 25000) n")
        follower.await_log("events wait in the database's log")
        self.broker.thaw()
        self.assertEqual(set(self.news()), {("price", "create", str(n + 1)) for n in range(25000)})

    def test_behind_a_broker_that_stays_frozen_it_gives_its_slot_up(self):
        follower = self.follow("--max-behind", "2s")
        self.broker.freeze()
        self.sql("INSERT INTO prices SELECT n, n FROM generate_series(1, 25000) n")
        follower.await_log("more than 2s behind the database's log; starting over")
        self.await_slots(0)
        self.broker.thaw()
        self.assert_recovers()

    def test_the_slot_moves_on_while_only_other_tables_are_written(self):
        self.follow()
        self.sql("CREATE TABLE other AS SELECT generate_series(1, 10000)")
        end = self.sql("SELECT pg_current_wal_lsn()")
        eventually(lambda: self.sql(f"SELECT confirmed_flush_lsn >= '{end}' FROM pg_replication_slots") == "t", "that")


class Limits(FollowCase):
    def test_ten_times_the_rows_or_the_bytes_that_are_kept_become_a_reset_in_bounded_memory(self):
        self.sql("ALTER TABLE prices DROP CONSTRAINT prices_pkey, REPLICA IDENTITY FULL")
        follower = self.follow("--timeout", "1m", "--max-behind", "5m")
        for key, rows in ("n", 1_000_000), ("repeat('k', 8000) || n", 20_000):
            self.sql(f"INSERT INTO prices SELECT {key} FROM generate_series(1, {rows}) n")
            self.assertEqual(self.news(), [RESET])
        if not os.environ.get("SANITIZED"):
            self.assertLess(peak_mib(follower), 64)

    def test_over_tls_long_rows_arrive(self):
        folder = self.server.folder
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=database", "-keyout",
                        "server.key", "-out", "server.crt"], cwd=folder, check=True, capture_output=True)
        os.chown(folder / "server.key", folder.stat().st_uid, -1)
        self.sql("ALTER SYSTEM SET ssl = on; SELECT pg_reload_conf()")
        eventually(lambda: self.sql("SHOW ssl") == "on", "TLS")
        self.follow(url=self.url + "?sslmode=require")
        events = [self.write(str(n).ljust(8000, "k")) for n in range(5)]
        self.assertCountEqual(self.news(), events)

    def test_other_encodings_give_utf8_keys_or_a_reset(self):
        for encoding, event in ("LATIN1", ("price", "create", "thé")), ("SQL_ASCII", RESET):
            self.use_new_database(f"ENCODING {encoding} TEMPLATE template0")
            self.sql("CREATE TABLE prices (item text PRIMARY KEY, note text)")
            follower = self.follow(tables=[PRICES])
            self.sql(r"INSERT INTO prices VALUES ('tea', E'\xe9'); INSERT INTO prices VALUES (E'th\xe9')")
            self.assertCountEqual(self.news(), [("price", "create", "tea"), event])
            follower.stop()

    def test_a_server_with_the_default_settings_or_no_free_slot_is_refused(self):
        said = self.refusal("--install", url=Server(self, settings=["max_replication_slots=0"]).url)
        self.assertIn("ALTER SYSTEM SET wal_level = logical", said)
        self.assertIn("raise max_replication_slots from 0", said)


if __name__ == "__main__":
    unittest.main()
