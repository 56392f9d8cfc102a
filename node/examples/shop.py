#!/usr/bin/python3
"""The shop of docs/tutorial.md. It answers GET /ITEM on loopback with a price, from its cache or from PostgreSQL."""

import argparse
import subprocess
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import unquote

from python_node import Event, Node


class Prices:
    """A cache of the table `prices`. One thread loads and evicts, so no load can overlap an eviction."""

    def __init__(self, name: str, broker: str, database: str) -> None:
        self._database = database
        self._cache: dict[str, str] = {}
        self.node = Node(broker, name, ["price"], self._on_event, lambda entity, reason: self._cache.clear())

    def describe(self, item: str) -> str:
        fresh = self.node.fresh("price")
        if fresh and item in self._cache:
            return f"{item} costs {self._cache[item]}, from the cache"
        cents = self._load(item)
        if fresh and cents:
            self._cache[item] = cents
        return f"{item} costs {cents}, from the database" if cents else f"{item} is not for sale"

    def _on_event(self, event: Event) -> None:
        if event.entity == "price":
            self._cache.pop(event.key, None)
        else:  # An event of a built-in entity, such as `all`, covers everything.
            self._cache.clear()

    def _load(self, item: str) -> str:
        psql = ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-v", f"item={item}", self._database]
        return subprocess.check_output(psql, input="SELECT cents FROM prices WHERE item = :'item'", text=True).strip()


def serve(prices: Prices, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 1  # A silent client must not keep the node from its heartbeats for long.

        def do_GET(self) -> None:
            try:
                answer = prices.describe(unquote(self.path[1:]))
            except (OSError, ValueError, subprocess.CalledProcessError) as error:
                self.log_error("%s", error)
                self.send_error(500, "cannot load the price")
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{answer}\n".encode())

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        server.timeout = 0
        while True:
            prices.node.poll()
            server.handle_request()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("port", type=int)
    parser.add_argument("broker")
    parser.add_argument("database", help="a postgresql:// URL")
    options = parser.parse_args()
    try:
        serve(Prices(options.name, options.broker, options.database), options.port)
    except (OSError, OverflowError, ValueError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
