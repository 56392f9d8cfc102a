"""What the tests of `wipecast follow` share: a case with a followed table and a broker that guards its entities."""

import json
import re

from harness import Broker, eventually, reserve_port
from postgres import run
from relay_harness import RelayCase, Session

PRICES = "prices:price:item"
RESET = ("price", "reset", "")
VERSION = int(re.search(r"\d+", run("postgres", "--version"))[0])


class FollowCase(RelayCase):
    """Each case begins with the table `prices`, which holds the item "tea", and with no publication."""

    max_lag = "2s"
    versions = range(14, 100)

    def setUp(self):
        if VERSION not in self.versions:
            self.skipTest(f"not for PostgreSQL {VERSION}")
        self.config = self.folder() / "broker.toml"
        self.config.write_text(f'[[guard]]\nsource = "shop"\nentities = ["price"]\nmax-lag = "{self.max_lag}"\n')
        self.addresses = {name: f"tcp://127.0.0.1:{reserve_port(self)}" for name in ("listen", "events")}
        self.start_broker()
        self.url = self.server.url
        self.session = Session(self, self.url)
        self.sql("SET client_min_messages = warning; SET synchronous_commit = local;"
                 "DROP PUBLICATION IF EXISTS wipecast_shop; DROP SCHEMA IF EXISTS wipecast, public CASCADE;"
                 "CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC;"
                 "CREATE TABLE prices (item text PRIMARY KEY, cents int); INSERT INTO prices VALUES ('tea', 1)")
        self.await_slots(0)

    def start_broker(self):
        self.broker = Broker(self, "--config", self.config, lease="500ms", **self.addresses)
        self.events_seen = 0

    def start_follower(self, *words, tables=(PRICES,), url=None):
        return self.broker.start_cli("follow", url or self.url, "--source", "shop", *words,
                                     *(f"--table={table}" for table in tables))

    def follow(self, *words, install=True, **others):
        """A follower that is current. The events up to here are passed over."""
        follower = self.start_follower(*words, *["--install"] * install, **others)
        follower.await_log("following")
        self.news()
        return follower

    def refusal(self, *words, tables=(PRICES,), url=None):
        """What a follower says that will not start. It must have changed nothing."""
        state = "SELECT count(*) FROM pg_publication UNION ALL SELECT count(*) FROM pg_publication_rel"
        before = self.sql(state)
        follower = self.start_follower(*words, tables=tables, url=url)
        eventually(lambda: follower.process.poll() is not None, "the follower to exit")
        self.assertEqual(follower.process.returncode, 1, follower.log())
        self.assertEqual(self.sql(state), before)
        return follower.log()

    def sync(self):
        eventually(lambda: self.broker.cli("sync", "price", "--strict").returncode == 0, "a sync that is vouched for")

    def news(self):
        """The events since the last call, up to the last commit."""
        self.sync()
        events = self.logged()
        news, self.events_seen = events[self.events_seen:], len(events)
        return news

    def source(self):
        return json.loads(self.broker.cli("status", "--json").stdout)["sources"][0]

    def await_withheld(self, reason):
        eventually(lambda: reason in self.source()["reason"], f"the source to say: {reason}")

    def await_slots(self, count):
        eventually(lambda: self.sql("SELECT count(*) FROM pg_replication_slots") == str(count), f"{count} slots")

    def published(self):
        return self.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1").split()

    def write(self, item):
        self.sql(f"INSERT INTO prices VALUES ('{item}', 1)")
        return ("price", "create", item)

    def assert_follows(self, item="proof"):
        self.assertEqual([self.write(item)], self.news())

    def set_standbys(self, names):
        self.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'; SELECT pg_reload_conf()")
        eventually(lambda: self.sql("SHOW synchronous_standby_names") == names, "the setting")

    def commit_unseen(self, statements):
        """Commits to the log, but waits for a standby that never comes. Returns what ends the wait."""
        self.addCleanup(self.set_standbys, "")
        self.set_standbys("absent")
        waiting = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'"

        def finish():
            self.sql(f"SELECT pg_cancel_backend(pid) {waiting}")

        # The checkpointer tells the sessions of the setting, and a checkpoint shows that it has read it.
        self.sql("CHECKPOINT")
        writer = Session(self, self.url).process
        print(f"SET client_min_messages = error; {statements};", file=writer.stdin, flush=True)
        eventually(lambda: self.sql(f"SELECT count(*) {waiting}") == "1", "the commit to wait")
        return finish
