"""A broker that runs out of disk or descriptors."""

import resource
import socket
import urllib.error
import urllib.request

from harness import PATIENCE, Broker, Case, eventually

MIB = 1 << 20


def limit(broker, what, value):
    resource.prlimit(broker.process.pid, what, (value, resource.prlimit(broker.process.pid, what)[1]))


def readiness(broker):
    try:
        response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            broker.url.rstrip("/") + "/readyz", timeout=PATIENCE)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


class Shortage(Case):
    def full_broker(self):
        broker = Broker(self, "--retain", "4MiB", store=str(self.folder() / "log.db"))
        limit(broker, resource.RLIMIT_FSIZE, 1)
        return broker

    def large_events(self):
        """A file of nearly 4 MiB, which is what one writer sends before it waits."""
        events = self.folder() / "events.csv"
        events.write_text("".join(f"product,update,{number}{'k' * 8000}\n" for number in range(480)))
        return events

    def test_the_cli_names_a_full_disk_as_the_cause(self):
        broker = self.full_broker()
        announced = broker.cli("announce", "--timeout", "2s", "product", "update", "tea")
        self.assertEqual(announced.returncode, 1)
        self.assertIn("File too large", announced.stderr)
        self.assertNotIn("start wipecast-broker", announced.stderr)
        status = broker.cli("status", "--check")
        self.assertEqual(status.returncode, 3)
        self.assertIn("File too large", status.stdout)

    def test_a_backlog_larger_than_the_disk_is_committed_once_there_is_room(self):
        broker = self.full_broker()
        events = self.large_events()
        writers = [broker.start_cli("announce", "--timeout", "60s", "--file", events) for _ in range(8)]
        for writer in writers:
            eventually(lambda: "waiting" in writer.log(), "the writer to wait")
        limit(broker, resource.RLIMIT_FSIZE, 20 * MIB)
        for writer in writers:
            self.assertEqual(writer.process.wait(PATIENCE), 0, writer.log())

    def test_a_small_log_needs_only_a_small_disk(self):
        broker = Broker(self, "--retain", "256KiB", store=str(self.folder() / "log.db"))
        limit(broker, resource.RLIMIT_FSIZE, 2 * MIB)
        announced = broker.cli("announce", "--file", self.large_events())
        self.assertEqual(announced.returncode, 0, announced.stderr)

    def test_out_of_descriptors_it_says_so_turns_connections_away_and_recovers(self):
        broker = Broker(self)
        listener = broker.listener("early", "product")
        limit(broker, resource.RLIMIT_NOFILE, 64)
        address = "127.0.0.1", int(broker.address.rpartition(":")[2])
        connections = [self.enterContext(socket.create_connection(address, PATIENCE)) for _ in range(100)]

        broker.await_log("out of descriptors at a limit of 64")
        # One that is left waiting is what libzmq spins on.
        self.assertEqual(connections[-1].recv(1), b"")
        status, body = readiness(broker)
        self.assertEqual(status, 503)
        self.assertIn("descriptors", body)

        for connection in connections:
            connection.close()
        broker.await_log("there are descriptors again")
        self.assertEqual(broker.cli("announce", "product", "update", "tea").returncode, 0)
        eventually(lambda: listener.json_lines("event"), "the event")
