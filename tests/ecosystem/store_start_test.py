"""A broker whose PostgreSQL is down at its start, or will not let it lead."""

import signal

import postgres
from failover_test import ON_FREE_PORTS, SharedServer
from harness import PATIENCE, ROOT, Broker, Case, Program, reserve_port
from postgres import sql, url_of


def start(case, url):
    return Program(case, [*ON_FREE_PORTS, "--term", "500ms", "--store", url])


class DatabaseDown(Case):
    def test_it_comes_up_with_the_database_unless_that_refuses_it(self):
        server = postgres.Server(self)
        sql(server.url, "CREATE ROLE guarded LOGIN PASSWORD 'right'")
        foreign = url_of(server.port, server.new_database())
        sql(foreign, "CREATE SCHEMA wipecast_store; CREATE TABLE wipecast_store.state(x int)")
        server.stop()
        rules = server.folder / "pg_hba.conf"
        rules.write_text("host all guarded 127.0.0.1/32 scram-sha-256\n" + rules.read_text())

        good = start(self, server.url)
        bad = {"password authentication failed": start(self, url_of(server.port, user="guarded:wrong")),
               "other than a Wipecast store": start(self, foreign)}
        for broker in good, *bad.values():
            broker.await_log("warning waiting for the database: PostgreSQL at")
        good.process.send_signal(signal.SIGHUP)
        server.start()
        good.await_log("leading in term")
        for cause, broker in bad.items():
            self.assertEqual(broker.process.wait(PATIENCE), 1)
            self.assertIn(cause, broker.log().splitlines()[-1])

    def test_it_can_be_stopped_while_it_waits_and_shows_no_password(self):
        port = reserve_port(self)
        broker = start(self, url_of(port, "db", "u:hunter2"))
        broker.await_log(f"waiting for the database: PostgreSQL at 127.0.0.1:{port}/db")
        self.assertEqual(broker.stop(), 0)
        self.assertNotIn("hunter2", broker.log())

    def test_systemd_never_gives_the_service_up(self):
        unit = (ROOT / "tools/packaging/wipecast-broker.service.in").read_text()
        self.assertIn("\nStartLimitIntervalSec=0\n", unit.split("[Service]")[0])


class Privileges(SharedServer):
    def setUp(self):
        super().setUp()
        self.role = self.database
        sql(self.url, f"CREATE ROLE {self.role} LOGIN; CREATE SCHEMA wipecast_store AUTHORIZATION {self.role}")
        self.humble_url = url_of(self.server.port, self.database, self.role)

    def test_without_a_function_that_it_needs_it_exits_with_the_cause(self):
        for function in "pg_current_wal_lsn", "pg_walfile_name", "pg_control_system", "pg_postmaster_start_time":
            sql(self.url, f"REVOKE EXECUTE ON FUNCTION {function} FROM PUBLIC")
            broker = start(self, self.humble_url)
            self.assertRegex(broker.await_log(".*permission denied.*")[0], f"function {function}; .* needs EXECUTE")
            self.assertEqual(broker.process.wait(PATIENCE), 1)
            sql(self.url, f"GRANT EXECUTE ON FUNCTION {function} TO PUBLIC")

    def test_a_fault_that_keeps_it_from_leading_is_a_warning_and_another_leader_is_none(self):
        leader = Broker(self, "--term", "1s", store=self.humble_url)
        leader.await_log("leading in term")
        standby = Broker(self, "--term", "1s", store=self.humble_url)
        self.assertEqual(standby.await_log(r"(\w+) standing by: .* leads")[1], "info")
        sql(self.url, "REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC")
        for broker in leader, standby:
            self.assertEqual(broker.await_log(r"(\w+) standing by: .*permission denied")[1], "warning")
