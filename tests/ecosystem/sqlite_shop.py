"""A guarded entity, `price`, in the database of docs/guards.md and with the source of that page."""

import json
import re
import sqlite3
import subprocess

from harness import ENVIRONMENT, PROGRAMS, ROOT, Program, eventually

SCHEMA = re.search(r"```sql\n([^`]*)```", (ROOT / "docs" / "guards.md").read_text())[1]


class Shop:
    def __init__(self, case, **guard):
        self.case = case
        folder = case.folder()
        self.config, self.path, self.prices = folder / "broker.toml", folder / "shop.db", folder / "prices"
        self.database = sqlite3.connect(self.path, isolation_level=None)
        case.addCleanup(self.database.close)
        self.database.executescript("PRAGMA synchronous = off;" + SCHEMA)
        self.prices.write_text("tea 3\n")
        self.guard(**guard)

    def guard(self, source="shop", entities=("price",), max_lag="1s"):
        """Writes the broker's configuration."""
        self.config.write_text(f"[[guard]]\nsource = {json.dumps(source)}\nentities = {json.dumps(entities)}\n"
                               f'max-lag = "{max_lag}"\n')

    def flags(self):
        return "--config", self.config

    def source(self, broker):
        return Program(self.case, [PROGRAMS / "sqlite_source", broker.address, self.path])

    def cache(self, broker, name="cache", folder=PROGRAMS):
        return Cache(self.case, [folder / "coherent_cache", broker.address, name, self.prices])

    def commit(self, item, price):
        """The example cache loads from a file, which so must change first."""
        self.prices.write_text(f"{item} {price}\n")
        self.database.execute("REPLACE INTO prices VALUES (?, ?)", (item, price))


class Cache:
    """The example coherent_cache. It answers once it has been fresh, or has waited 10 s for that."""

    def __init__(self, case, command):
        self.process = case.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                                          env=ENVIRONMENT, encoding="utf-8"))
        case.addCleanup(self.process.kill)

    def get(self, item):
        print(item, file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        return (self.process.stdout.readline() if line == "ready\n" else line).rstrip("\n")

    def await_hit(self, item, price):
        eventually(lambda: self.get(item) == f"{item}={price} from the cache", f"a hit on {item}={price}")
