#!/usr/bin/python3
"""The shop of docs/tutorial.md. It answers GET /ITEM on loopback with a price, from its cache or from PostgreSQL."""

import argparse
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import psycopg2

import wipecast


class Prices:
    """A cache of the table `prices`."""

    def __init__(self, node: wipecast.Broadcaster, database: str) -> None:
        self._database = database
        self._cache: wipecast.Cache[int | None] = wipecast.Cache(node, "price", max_entries=10_000)

    def describe(self, item: str) -> str:
        source = "cache"

        def load(key: str) -> int | None:
            nonlocal source
            source = "database"
            return self._query(key)

        cents = self._cache.get(item, load)
        return f"{item} is not for sale" if cents is None else f"{item} costs {cents}, from the {source}"

    def _query(self, item: str) -> int | None:
        # A real shop would keep a pool of connections. Either way a load needs a new snapshot, not an older one.
        with closing(psycopg2.connect(self._database)) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT cents FROM prices WHERE item = %s", [item])
            row = cursor.fetchone()
        return row[0] if row else None


def serve(prices: Prices, port: int) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            try:
                answer = prices.describe(unquote(self.path[1:]))
            except (ValueError, psycopg2.Error) as error:
                self.log_error("%r", error)
                self.send_error(400 if isinstance(error, ValueError) else 500, "cannot load the price")
                return
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"{answer}\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name")
    parser.add_argument("port", type=int)
    parser.add_argument("broker")
    parser.add_argument("database", help="a postgresql:// URL")
    options = parser.parse_args()
    try:
        node = wipecast.Broadcaster(options.broker, name=options.name)
        serve(Prices(node, options.database), options.port)
    except (OSError, OverflowError, wipecast.Error) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
