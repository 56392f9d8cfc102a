"""An origin with a cache of its own. It serves the files of a folder at /p/NAME, and is slow to answer and to evict.

    origin.py BROKER PORT FOLDER SECONDS_TO_EVICT
"""

import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from python_node import Node

broker, port, folder, seconds_to_evict = sys.argv[1:]
cache = {}
lock = threading.Lock()  # A load holds it, so none can straddle an eviction.
fresh = False


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        key = self.path.removeprefix("/p/")
        with lock:
            if not fresh or key not in cache:
                cache[key] = Path(folder, key).read_bytes()
            body = cache[key]
        time.sleep(random.uniform(0, 0.08))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def evict(event):
    time.sleep(float(seconds_to_evict))
    with lock:
        cache.pop(event.key, None)


def evict_all(*_):
    with lock:
        cache.clear()


ThreadingHTTPServer.request_queue_size = 64
threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever, daemon=True).start()
node = Node(broker, f"origin-{port}", ["product"], evict, evict_all)
while True:
    node.poll()
    if node.fresh("product") != fresh:
        fresh = not fresh
        print(f"fresh: {fresh}", file=sys.stderr, flush=True)
