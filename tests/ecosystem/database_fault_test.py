"""A PostgreSQL store that restarts, goes back in time, or is damaged."""

import shutil
import signal

import postgres
from group import Group, await_fresh_again
from harness import Broker, Case, eventually
from postgres import sql


class DatabaseFaults(Case):
    def setUp(self):
        self.server = postgres.Server(self)
        self.url = self.server.url

    def start(self, *urls, **settings):
        """The listener has applied event 1."""
        self.group = Group(self, *urls, **settings)
        self.listener = self.group.listener()
        self.group.announce(wait="settled")

    def announce_unseen(self):
        """Event 2, of which the listener will be able to show no trace."""
        self.listener.freeze()
        eventually(lambda: not self.group.nodes(), "the listener to leave the roster")
        self.group.announce()

    def check_reset(self):
        self.listener.thaw()
        await_fresh_again(self.listener)
        self.group.announce()
        # Whether its socket had buffered event 2 does not matter.
        self.assertEqual([item for item in self.group.heard_by(self.listener) if item != 2][-2:], ["R", 3])

    def test_a_restart_and_a_crash_are_ridden_out(self):
        self.start(self.url, self.url)
        self.server.stop()
        self.server.start()
        self.group.announce()
        self.server.stop(signal.SIGQUIT)
        self.group.await_log("no longer leading")
        self.group.announced += 1
        waiting = self.group.start_cli("announce", "cube", "update", "key-3", "--timeout", "30s")
        self.server.start()
        self.assertEqual(waiting.process.wait(), 0, waiting.log())
        self.assertEqual(self.group.heard_by(self.listener), [1, 2, 3])

    def test_a_promoted_replica_resets_the_nodes_though_no_broker_remembers_more(self):
        replica = postgres.Server(self, start=False)
        self.start(self.url)
        postgres.run("pg_basebackup", "-d", self.url, "-D", replica.folder, "--checkpoint=fast", "--no-sync")
        self.announce_unseen()
        self.server.stop(signal.SIGQUIT)
        (replica.folder / "standby.signal").touch()
        replica.start()
        sql(replica.url, "SELECT pg_promote()")
        self.group.replace(f"postgresql://postgres@127.0.0.1:{self.server.port},127.0.0.1:{replica.port}/postgres")
        self.group.await_log("is a promoted replica")
        self.check_reset()

    def test_files_copied_back_reset_the_nodes_because_a_broker_remembers_more(self):
        self.start(self.url, self.url)
        backup = self.folder() / "backup"
        postgres.run("pg_basebackup", "-d", self.url, "-D", backup, "--checkpoint=fast", "--no-sync")
        self.announce_unseen()
        self.server.stop(signal.SIGQUIT)
        shutil.rmtree(self.server.folder)
        shutil.move(backup, self.server.folder)
        self.server.start()
        self.group.await_log("resets every node: the database went back in time")
        self.check_reset()

    def test_a_dump_loaded_again_resets_the_nodes_though_no_broker_remembers_more(self):
        self.start(self.url)
        dump = postgres.run("pg_dump", "--clean", self.url)
        self.announce_unseen()
        self.group.brokers[0].stop()
        sql(self.url, dump)
        self.group.replace(self.url)
        self.group.await_log("the database was restored")
        self.check_reset()

    def test_a_dropped_schema_is_made_again(self):
        self.start(self.url, term="500ms")
        self.announce_unseen()
        sql(self.url, "BEGIN; LOCK wipecast_store.state; DROP SCHEMA wipecast_store CASCADE; COMMIT")
        self.check_reset()

    def test_a_damaged_log_is_not_served_and_a_standby_can_ask_for_a_new_history(self):
        self.start(self.url)
        self.announce_unseen()
        self.group.brokers[0].stop()
        sql(self.url, "UPDATE wipecast_store.batches SET origin = 'x' WHERE position = 2")
        self.group.replace(self.url)
        self.group.await_log("batch 2 fails its checksum; start a broker with --new-history")
        self.assertNotIn("leading", self.group.brokers[0].log())
        Broker(self, "--new-history", "--term", "1h", store=self.url).stop()
        self.check_reset()
