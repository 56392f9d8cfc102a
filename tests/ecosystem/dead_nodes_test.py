"""Promise 5 with many dead nodes: what they cost the broker does not grow with the events that they miss."""

import http.client
import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Broker, Case, eventually
from raw_peer import RawPeer

MIB = 1 << 20


def peak_bytes(broker):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{broker.process.pid}/status").read_text())[1]) * 1024


class DeadNodes(Case):
    def kill_subscribers(self, broker, count):
        peer = RawPeer(self, broker.address)
        for secret in range(1000, 1000 + count):
            peer.join(secret)
            peer.subscribe("product")
        peer.socket.close()

    def announce_past_dead_nodes(self, *revision):
        """Returns the writer, once the broker has accepted 6,000 lone events and issued the first receipt."""
        broker = Broker(self, lease="3s")
        self.kill_subscribers(broker, 400)
        before = peak_bytes(broker)
        writer = RawPeer(self, broker.address)
        writer.join(1, *revision)
        for number in range(1, 6001):
            writer.announce(number, "product")
        first = writer.receive("settled")
        broker.cli("status")
        self.assertLess(peak_bytes(broker) - before, 32 * MIB)
        return writer, first

    def test_400_cost_under_32_mib_and_every_receipt_names_them(self):
        writer, message = self.announce_past_dead_nodes(1)
        last_id = 0
        while True:
            receipts, ranges = message[3:5]
            ids = [receipt[0] for receipt in receipts]
            self.assertEqual(ids, list(range(last_id + 1, last_id + 1 + len(ids))))
            for _, _, _, first, last in receipts[0], receipts[-1]:
                named = {node for node, _, _, begins, ends, _ in ranges if begins <= first <= last <= ends}
                self.assertEqual(len(named), 400)
            if (last_id := receipts[-1][0]) == 6000:
                break
            message = writer.receive("settled")

    def test_the_same_for_a_writer_that_needs_them_listed_in_each_receipt(self):
        _, message = self.announce_past_dead_nodes()
        self.assertEqual(len(message[3][0][2]), 400)

    def test_1000_under_http_load_leave_another_entity_alone(self):
        broker = Broker(self, lease="3s")
        listener = broker.listener("other", "price")
        self.kill_subscribers(broker, 1000)
        before = peak_bytes(broker)

        def put(connection, path):
            connection.request("PUT", path)
            response = connection.getresponse()
            answer = json.load(response)
            self.assertEqual(response.status, 200, answer)
            return answer

        def connect():
            connection = http.client.HTTPConnection(broker.url.removeprefix("http://").rstrip("/"))
            self.addCleanup(connection.close)
            return connection

        def load(connection):
            while not waiting.done():
                put(connection, "/cache/product/tea/update")

        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(put, connect(), "/cache/product/tea/update?wait=settled")
            for loading in [pool.submit(load, connect()) for _ in range(3)]:
                loading.result()
        self.assertEqual(len(waiting.result()["stragglers"]), 1000)
        other = put(connect(), "/cache/price/tea/update?wait=settled")
        self.assertEqual((other["applied"], other["stragglers"]), (1, []))
        eventually(lambda: listener.json_lines("event"), "the event")
        self.assertNotIn("not fresh", listener.log())
        self.assertLess(peak_bytes(broker) - before, 32 * MIB)
