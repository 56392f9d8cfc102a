"""Brokers on one PostgreSQL: who leads, how clients follow, and what is refused. tests/staleness adds load."""

import json
import subprocess
from pathlib import Path

import postgres
from group import Group
from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Case, eventually
from postgres import sql, url_of

ON_FREE_PORTS = [PROGRAMS / "wipecast-broker", "--listen", "tcp://127.0.0.1:0", "--http", "off"]


class SharedServer(Case):
    @classmethod
    def setUpClass(cls):
        cls.server = postgres.Server(postgres.ForClass(cls))

    def setUp(self):
        self.database = self.server.new_database()
        self.url = url_of(self.server.port, self.database)


class Failover(SharedServer):
    def test_clients_follow_a_crash_and_a_planned_stop_without_a_reset(self):
        group = Group(self, self.url, self.url, self.url)
        listener = group.listener()
        group.announce()
        first = group.status()
        group.leader().process.kill()
        group.announce()
        self.assertEqual(group.leader().stop(), 0)
        group.announce(wait="settled")
        self.assertEqual(group.heard_by(listener), [1, 2, 3])
        last = group.status()
        self.assertEqual(last["history"], first["history"])
        self.assertGreaterEqual(last["term"], first["term"] + 2)

    def test_a_planned_stop_hands_over_without_waiting_for_the_term(self):
        first = Group(self, self.url)
        first.announce()
        standby = Broker(self, "--term", "1h", store=self.url)
        standby.await_log("standing by: " + first.brokers[0].address)
        first.leader().stop()
        standby.await_log("leading in term")
        self.assertIn("key-1", standby.cli("log").stdout)

    def test_a_leader_that_is_cut_off_stands_by_of_its_own_accord(self):
        proxy = postgres.Proxy(self, self.server.port)
        group = Group(self, url_of(proxy.port, self.database))
        listener, cut_off = group.listener(), group.brokers[0]
        group.announce()
        proxy.swallow_all()
        eventually(lambda: listener.json_lines("fresh"), "the listener to stop being fresh")
        eventually(lambda: "PostgreSQL at" in json.loads(cut_off.cli("status", "--json").stdout)["broker"]["reason"],
                   "the cause")

        def is_refused_with_the_cause():
            refused = cut_off.cli("announce", "cube", "update", "never", "--timeout", "1s")
            self.assertEqual(refused.returncode, 1)
            return "a standby says: PostgreSQL at" in refused.stderr
        eventually(is_refused_with_the_cause, "the standby's answer")
        proxy.heal()
        group.announce()
        self.assertEqual(group.heard_by(listener), [1, 2])

    def test_connections_that_go_silent_are_replaced(self):
        proxy = postgres.Proxy(self, self.server.port)
        group = Group(self, url_of(proxy.port, self.database))
        listener = group.listener()
        group.announce()
        proxy.swallow_open()
        group.announce()
        self.assertEqual(group.heard_by(listener), [1, 2])

    def test_a_leader_that_can_renew_but_not_append_makes_way(self):
        sql(self.url, "CREATE ROLE hampered LOGIN; CREATE SCHEMA wipecast_store AUTHORIZATION hampered")
        group = Group(self, url_of(self.server.port, self.database, "hampered"))
        group.announce()
        group.add(self.url)
        listener = group.listener()
        sql(self.url, "REVOKE INSERT ON wipecast_store.batches FROM hampered")
        group.announce()
        self.assertEqual(group.heard_by(listener), [2])

    def test_commits_stay_synchronous_when_the_server_is_told_otherwise(self):
        group = Group(self, self.url)
        group.announce()
        sql(self.url, "ALTER TABLE wipecast_store.batches ADD setting text "
                      "DEFAULT current_setting('synchronous_commit')")
        self.addCleanup(sql, self.url, "ALTER SYSTEM RESET ALL; SELECT pg_reload_conf()")
        sql(self.url, "ALTER SYSTEM SET synchronous_commit = off; SELECT pg_reload_conf()")
        eventually(lambda: sql(self.url, "SHOW synchronous_commit") == "off", "the reload")
        group.announce()
        group.replace(self.url)
        group.announce()
        self.assertEqual(sql(self.url, "SELECT setting FROM wipecast_store.batches").split(), ["on"] * 3)

    def test_a_role_that_owns_only_the_schema_will_do_in_any_encoding(self):
        database = self.server.new_database("ENCODING LATIN1 TEMPLATE template0")
        sql(url_of(self.server.port, database),
            "CREATE ROLE humble LOGIN; CREATE SCHEMA wipecast_store AUTHORIZATION humble")
        url = url_of(self.server.port, database, "humble")
        first = Group(self, url)
        first.cli("announce", "立方体", "update", "'); --€", "--wait", "accepted")
        first.leader().stop()
        self.assertEqual(json.loads(Group(self, url).cli("log", "--json"))["key"], "'); --€")


class Refusals(SharedServer):
    def refusal(self, code, *flags):
        done = subprocess.run([*ON_FREE_PORTS, *flags], env=ENVIRONMENT, capture_output=True, encoding="utf-8",
                              timeout=PATIENCE, cwd=self.folder())
        self.assertEqual((done.returncode, done.stderr.count("\n")), (code, 1), done.stderr)
        return done.stderr

    def test_a_schema_that_is_foreign_or_newer_is_left_untouched(self):
        for statements, cause in [("CREATE TABLE wipecast_store.state(x int)", "other than a Wipecast store"),
                                  ("CREATE TABLE wipecast_store.format(x int)", "other than a Wipecast store"),
                                  ("ALTER TABLE wipecast_store.format ADD version int; "
                                   "INSERT INTO wipecast_store.format VALUES (0, 4)", "format 4")]:
            sql(self.url, "CREATE SCHEMA IF NOT EXISTS wipecast_store; " + statements)
            before = self.dump()
            self.assertIn(cause, self.refusal(1, "--store", self.url, "--new-history"))
            self.assertEqual(self.dump(), before)

    def dump(self):
        return [line for line in postgres.run("pg_dump", self.url).splitlines() if not line.startswith("\\")]

    def test_a_bad_url_or_an_absent_database_is_named_without_its_password(self):
        here = f"127.0.0.1:{self.server.port}"
        for code, url, cause in [(1, f"POSTGRES://postgres:hunter2@{here}/absent", '"absent" does not exist'),
                                 (2, f"postgresql://u:x@hunter2@{here}/db", "percent-encode"),
                                 (2, f"postgresql://u:hunter2/x@{here}/db", "percent-encode"),
                                 (2, f"postgresql://u:hunter2%@{here}/db", "percent-encode"),
                                 (2, f"postgresql://{here}/db?password=hunter2&colour=red", "malformed"),
                                 (2, f"postgresql:/u:hunter2@{here}/db", "name a database as"),
                                 (2, "host=127.0.0.1 password=hunter2", "name a database as")]:
            message = self.refusal(code, "--store", url)
            self.assertIn(cause, message)
            self.assertNotIn("hunter2", message)
        for flags in ([], ["--listen"], ["--config"]):
            for password in ("hunter2", "hunter2" * 50):
                self.assertNotIn("hunter2", self.refusal(2, *flags, f"postgresql://u:{password}@{here}/db"))
        self.assertIn("is for SQLite", self.refusal(2, "--store", self.url, "--sync", "os"))
        self.assertIn("100ms to 1h", self.refusal(2, "--store", self.url, "--term", "1ms"))

    def test_a_password_stays_out_of_the_process_list(self):
        broker = Broker(self, store=self.url.replace("@", ":hunter2@") + "?password=hunter2&application_name=b")
        arguments = Path(f"/proc/{broker.process.pid}/cmdline").read_text()
        self.assertIn(f"postgres:*******@127.0.0.1:{self.server.port}", arguments)
        self.assertNotIn("hunter2", arguments + broker.log())

    def test_a_url_in_a_configuration_file_is_no_path(self):
        file = self.folder() / "broker.toml"
        file.write_text(f'store = "{self.url}_absent"\n')
        self.assertIn('_absent" does not exist', self.refusal(1, "--config", file))
