"""The broker's HTTP when descriptors run out, and when its answers are many and long."""

import os
import re
import resource
import socket
from pathlib import Path

import msgpack  # type: ignore[import]
import zmq

from harness import PATIENCE, eventually
from http_test import MIB, HttpCase


class NoDescriptors(HttpCase):
    def setUp(self):
        self.start()
        limit = len(os.listdir(f"/proc/{self.broker.process.pid}/fd"))
        resource.prlimit(self.broker.process.pid, resource.RLIMIT_NOFILE, (limit, limit))

    def test_probe_after_probe_is_answered(self):
        for _ in range(50):
            self.assertEqual(self.ask("GET", "/healthz"), (200, {"status": "ok"}))

    def test_idle_clients_that_hold_the_spare_ones_make_way(self):
        for _ in range(30):
            self.connect(b"GET /")
        self.assertEqual(self.ask("GET", "/healthz"), (200, {"status": "ok"}))


class LongAnswers(HttpCase):
    def join_silent_nodes(self, count):
        """Each holds a grant for the entity cube, and acknowledges nothing."""
        peer = self.enterContext(self.enterContext(zmq.Context()).socket(zmq.DEALER))
        peer.linger, peer.rcvtimeo = 0, PATIENCE * 1000
        peer.connect(self.broker.address)

        def ask(wanted, *message):
            peer.send(msgpack.packb(message))
            while (answer := msgpack.unpackb(peer.recv()))[0] != wanted:
                pass
            return answer

        for number in range(1, count + 1):
            name = str(number).ljust(255, '"')
            header = [*ask("welcome", "hello", 0, 0, number, 1, 1, 1, number, name, name, False, 0, 0, 0)[1:3], number]
            ask("subscribed", "subscribe", *header, 1, [], [["cube", False, 0, 0]], True, False, 0, "")
            ask("grant", "heartbeat", *header, 1)

    def ask_without_reading(self, request):
        client = self.enterContext(socket.socket())
        client.settimeout(PATIENCE)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)
        client.connect(("127.0.0.1", self.port))
        client.sendall(f"{request} HTTP/1.1\r\n\r\n".encode())
        return client

    def peak_memory(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.broker.process.pid}/status").read_text())[1]) << 10

    def test_clients_that_read_no_status_cannot_fill_the_memory(self):
        self.start(lease="1h")
        self.join_silent_nodes(300)
        before = self.peak_memory()
        clients = [self.ask_without_reading("GET /v1/status") for _ in range(250)]
        self.assertEqual({client.recv(12) for client in clients} - {b"HTTP/1.1 503"}, {b"HTTP/1.1 200"})
        self.assertLess(self.peak_memory() - before, 24 * MIB)
        eventually(lambda: len(self.ask("GET", "/v1/status")[1].get("nodes", [])) == 300, "room for a good client")

    def test_many_receipts_with_many_stragglers_all_arrive_within_the_budget(self):
        self.start(lease="3s")
        self.join_silent_nodes(300)
        before = self.peak_memory()
        clients = [self.send("PUT", f"/cache/cube/{key}/update?wait=settled&timeout=1m") for key in range(250)]
        receipts = [self.answer_on(client) for client in clients]
        self.assertEqual({status for status, _ in receipts}, {200})
        self.assertGreater(max(len(receipt["stragglers"]) for _, receipt in receipts), 10)
        self.assertLessEqual({len(receipt["stragglers"]) for _, receipt in receipts if "stragglers_omitted" in receipt},
                             {10})
        self.assertLess(self.peak_memory() - before, 48 * MIB)
