"""The broker and the relay reach PostgreSQL over TLS."""

import os
import re
import shutil

from failover_test import ON_FREE_PORTS, SharedServer
from harness import ROOT, Broker, Program, eventually
from postgres import sql, url_of
from tls_proxy import TlsProxy

KEYS = [str(number).ljust(8000, "k") for number in range(5)]


class DatabaseTls(SharedServer):
    def setUp(self):
        super().setUp()
        self.proxy = TlsProxy(self, self.server.port)
        self.proxied = url_of(self.proxy.port, self.database)

    def test_the_relay_reads_answers_that_end_with_a_full_record(self):
        broker = Broker(self)
        listener = broker.listener("listener", "cube")
        relay = broker.start_cli("relay", self.proxied + "?sslmode=require", "--install")
        eventually(lambda: sql(self.url, "SELECT to_regnamespace('wipecast')"), "the schema")
        sql(self.url, f"SELECT wipecast.announce('cube', 'update', key) FROM unnest(ARRAY{KEYS}) AS key")
        eventually(lambda: len(listener.json_lines("event")) >= len(KEYS) or "no answer" in relay.log(), "the events")
        self.assertEqual({event["key"] for event in listener.json_lines("event")}, set(KEYS), relay.log())

    def test_the_broker_reads_a_log_that_ends_with_a_full_record(self):
        first = Broker(self, "--term", "1s", store=self.url)
        for key in KEYS:
            self.assertEqual(first.cli("announce", "cube", "update", key, "--wait", "accepted").returncode, 0)
        first.stop()
        second = Broker(self, store=self.proxied + "?sslmode=require")
        self.assertEqual(second.await_log("leading in term|no answer")[0], "leading in term")

    def test_the_home_that_the_service_is_left_with_does_not_turn_tls_off(self):
        # As systemd.exec(5) has it: yes makes /home inaccessible, and tmpfs makes it empty.
        unit = (ROOT / "tools/packaging/wipecast-broker.service.in").read_text()
        folder = self.folder()
        folder.chmod(0o755)
        (folder / "home").mkdir({"yes": 0, "tmpfs": 0o555}[re.search(r"^ProtectHome=(\w+)", unit, re.MULTILINE)[1]])
        unprivileged = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.getuid() == 0 else []
        broker = Program(self, [*unprivileged, "env", f"HOME={folder}/home/wipecast",
                                shutil.copy(ON_FREE_PORTS[0], folder), *ON_FREE_PORTS[1:],
                                "--store", self.proxied, "--term", "500ms"])
        broker.await_log("leading in term")
        self.assertEqual(self.proxy.plain_logins, 0)
