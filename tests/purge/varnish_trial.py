"""Updates products behind Varnish and two cached origins while readers read them, and counts those that stay stale."""

import http.client
import json
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from harness import PATIENCE, Broker, Program, reserve_port
from mock_proxy import ready
from proxy_page import Varnish, ask

AGAIN = 0.5
SECOND_REQUEST = 0.3  # What the second purge may take, on a busy machine.
KEYS = [f"k{number}" for number in range(10)]
UPDATES_IN_A_RUN = 4
SECOND_ORIGIN = """
backend second { .host = "127.0.0.1"; .port = "%d"; }
sub vcl_backend_fetch { if (std.random(0, 2) < 1) { set bereq.backend = second; } }
"""


class VarnishTrial:
    def __init__(self, case, with_purger):
        """Without the purger, each writer sends one plain purge when it has its receipt."""
        self.with_purger = with_purger
        self.broker = Broker(case)
        self.database = case.folder()
        self.receipts = {key: [] for key in KEYS}  # The time of each, from version 1.
        self.reads = {key: [] for key in KEYS}  # When each began, and the version that it got.
        self.finished = threading.Event()
        for key in KEYS:
            (self.database / key).write_text("0")
        ports = [reserve_port(case), reserve_port(case)]
        origins = [Program(case, [sys.executable, "-B", Path(__file__).with_name("origin.py"), self.broker.address,
                                  str(port), self.database, delay]) for port, delay in zip(ports, ("0", "0.005"))]
        self.varnish = Varnish(case, ports[0], SECOND_ORIGIN % ports[1])
        for origin in origins:
            origin.await_log("fresh: True")
        if with_purger:
            ready(self.broker.start_cli(*self.varnish.purge_words, "--json", "--again", f"{AGAIN * 1000:.0f}ms"))

    def run(self, updates):
        with ThreadPoolExecutor(2 * len(KEYS)) as pool:
            readers = [pool.submit(self.read, key) for key in KEYS]
            try:
                list(pool.map(lambda key: self.write(key, updates // len(KEYS)), KEYS))
            finally:
                self.finished.set()
            for reader in readers:
                reader.result()
        return self

    def read(self, key):
        connection = http.client.HTTPConnection("127.0.0.1", self.varnish.port, timeout=PATIENCE)
        while not self.finished.wait(0.01):
            began = time.monotonic()
            connection.request("GET", f"/p/{key}")
            self.reads[key].append((began, int(connection.getresponse().read())))
        connection.close()

    def write(self, key, updates):
        """In a run, an update meets the refill that the last one caused. The quiet after it lets a stale page show."""
        pauses = random.Random(key)
        for version in range(1, updates + 1):
            (self.database / f"{key}.new").write_text(str(version))
            (self.database / f"{key}.new").replace(self.database / key)
            self.announce(key)
            self.receipts[key].append(time.monotonic())
            if not self.with_purger:
                assert ask(self.varnish.port, f"/p/{key}", "PURGE")[0] == 200
            if version % UPDATES_IN_A_RUN and version < updates:
                time.sleep(pauses.uniform(0, 0.04))
                continue
            time.sleep(AGAIN + SECOND_REQUEST)
            self.reads[key].append((time.monotonic(), int(ask(self.varnish.port, f"/p/{key}")[1])))

    def announce(self, key):
        connection = http.client.HTTPConnection(urlsplit(self.broker.url).netloc, timeout=PATIENCE)
        connection.request("POST", "/v1/events?wait=settled",
                           json.dumps({"entity": "product", "action": "update", "key": key}))
        receipt = json.load(connection.getresponse())
        connection.close()
        assert receipt["state"] == "settled", receipt

    def stale_for(self):
        """For each update, how long after its receipt the last read began that got an older version."""
        return [max((began - receipt for began, got in self.reads[key] if got < version), default=0)
                for key in KEYS for version, receipt in enumerate(self.receipts[key], 1)]

    def stale_after(self, seconds):
        return sum(time >= seconds for time in self.stale_for())

    def __str__(self):
        return (f"{'wipecast purge' if self.with_purger else 'one plain purge'}: {len(self.stale_for())} updates, "
                f"{sum(map(len, self.reads.values()))} reads; stale {AGAIN} s after the receipt: "
                f"{self.stale_after(AGAIN)}; {SECOND_REQUEST} s later: {self.stale_after(AGAIN + SECOND_REQUEST)}; "
                f"last stale read {max(self.stale_for()):.3f} s after its receipt")
