"""Django under gunicorn --preload, with four workers."""

import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from cases import PATIENCE, Case, broker, eventually

WORKERS = 4


class Gunicorn(Case):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        with socket.create_server(("127.0.0.1", 0)) as listening:
            self.port = listening.getsockname()[1]
            self.server = subprocess.Popen(
                [sys.executable, "-B", "-m", "gunicorn", "--preload", f"--workers={WORKERS}", "--log-level=warning",
                 f"--bind=fd://{listening.fileno()}", "shop.wsgi"], pass_fds=[listening.fileno()],
                env={**os.environ, "DJANGO_SETTINGS_MODULE": "shop.settings", "SHOP_BROKER": broker().address,
                     "SHOP_DATABASE": f"{folder.name}/shop.db", "HOME": folder.name})
        self.addCleanup(self.server.wait, PATIENCE)
        self.addCleanup(self.server.terminate)

    def ask(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request("GET", path)
            return json.load(connection.getresponse())
        finally:
            connection.close()

    def read_until_each_worker_hits(self, pool, cents):
        workers = set()

        def all_hit():
            for answer in pool.map(self.ask, ["/price"] * 2 * WORKERS):
                self.assertEqual(answer["cents"], cents)
                workers.update([answer["worker"]] if answer["hit"] else [])
            return len(workers) == WORKERS

        eventually(all_hit)

    def test_each_worker_hits_and_none_is_stale_after_a_write(self):
        with ThreadPoolExecutor(2 * WORKERS) as pool:
            for cents in range(1, 21):
                self.ask(f"/reprice/{cents}")
                self.read_until_each_worker_hits(pool, cents)
        writer = self.node()
        self.assertEqual(writer.announce("shop_product", "update", 2).wait(PATIENCE).stragglers, ())
        self.server.terminate()
        self.assertEqual(self.server.wait(PATIENCE), 0)
        self.assertEqual(writer.announce("shop_product", "update", 2).wait(PATIENCE).stragglers, ())
