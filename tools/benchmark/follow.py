"""Measures `wipecast follow` beside pg_recvlogical, on a throw-away PostgreSQL that syncs each commit."""

import argparse
import os
import random
import re
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from .relay import SCRIPT, Session
from .servers import await_start, database, running, server

TABLE_ROWS = 50_000
ROWS_IN_A_BATCH = 1000
Process = subprocess.Popen[str]


def await_output(process: Process, text: str) -> None:
    """Reads what the process prints until `text` has come, and throws the rest away."""
    assert process.stdout
    seen = b""
    while text.encode() not in seen:
        if not (more := os.read(process.stdout.fileno(), 1 << 20)):
            raise RuntimeError(f"{process.args!r} ended before it printed {text}")
        seen = seen[-len(text):] + more


def spread(values: list[float], form: str) -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


class Bench:
    """A database with the table `items`, and a broker with the memory store that guards the entity `item`."""

    def __init__(self, stack: ExitStack, programs: Path, rounds: int) -> None:
        self.rounds = rounds
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = Path(subprocess.check_output([SCRIPT, "bin"], text=True).strip())
        self.url = stack.enter_context(database(self.folder / "database.log", "wal_level=logical"))
        config = self.folder / "broker.toml"
        config.write_text('[[guard]]\nsource = "bench"\nentities = ["item"]\nmax-lag = "2s"\n')
        broker = stack.enter_context(server("wipecast", programs, ["--store", "memory", "--config", str(config)]))
        self.cli = [str(programs / "wipecast"), "--broker", broker.address]
        self.sql = Session(stack.enter_context(subprocess.Popen(
            [self.postgres / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)))
        self.sql.run("CREATE TABLE items (id bigint PRIMARY KEY, n int) WITH (fillfactor = 45);"
                     f"INSERT INTO items SELECT id, 0 FROM generate_series(1, {TABLE_ROWS}) id;"
                     "CREATE PUBLICATION wipecast_bench FOR TABLE items")
        self.last_key = 10**12
        script = self.folder / "update.sql"
        script.write_text(f"\\set id random(1, {TABLE_ROWS})\nUPDATE items SET n = n + 1 WHERE id = :id;\n")
        self.pgbench = [str(self.postgres / "pgbench"), self.url, "--no-vacuum", f"--file={script}"]

    def await_sql(self, condition: str) -> None:
        while self.sql.run(f"SELECT {condition}") != "t":
            time.sleep(0.01)

    @contextmanager
    def follower(self) -> Iterator[Process]:
        log = self.folder / "follow.log"
        command = [*self.cli, "follow", self.url, "--source", "bench", "--table", "items:item:id", "--timeout", "5m",
                   "--max-behind", "5m"]
        with running(command, log=log) as process:
            await_start(process, log, lambda: "following" in log.read_text())
            yield process
            if "starting over" in log.read_text() or "trying again" in log.read_text():
                raise RuntimeError(f"the follower skipped some of the log:\n{log.read_text()}")
        self.await_sql("count(*) = 0 FROM pg_replication_slots")

    @contextmanager
    def peer(self, output: str = "-") -> Iterator[Process]:
        """It reads the same publication through the same plug-in, and only copies the bytes."""
        self.sql.run("SELECT pg_create_logical_replication_slot('peer', 'pgoutput')")
        with running([str(self.postgres / "pg_recvlogical"), "--dbname", self.url, "--slot", "peer", "--start",
                      "--option", "proto_version=1", "--option", "publication_names=wipecast_bench",
                      "--fsync-interval", "0", "--file", output]) as process:
            self.await_sql("count(*) = 1 FROM pg_stat_replication WHERE state = 'streaming'")
            yield process
        self.await_sql("NOT active FROM pg_replication_slots")
        self.sql.run("SELECT pg_drop_replication_slot('peer')")

    @contextmanager
    def listener(self) -> Iterator[Process]:
        """A node that prints each event where a cache would evict."""
        with running([*self.cli, "listen", "--json", "item"]) as process:
            await_output(process, '"ready"')
            yield process

    @contextmanager
    def followed(self) -> Iterator[Process]:
        with self.follower(), self.listener() as listener:
            yield listener

    def commit_rate(self, clients: int) -> float:
        report = subprocess.check_output([*self.pgbench, f"--client={clients}", "--time=1"], text=True)
        return float(re.findall(r"tps = ([\d.]+)", report)[0])

    def writers(self) -> None:
        readers: dict[str, Callable[[], AbstractContextManager[object]]] = {
            "nobody": nullcontext, "follow": self.follower, "pg_recvlogical": lambda: self.peer(os.devnull)}
        self.commit_rate(8)  # The first write of each page after a checkpoint costs more.
        for clients in 1, 8:
            rates: dict[str, list[float]] = {name: [] for name in readers}
            # Many short turns, since a disk's speed drifts.
            for _ in range(2 * self.rounds):
                for name in random.sample(list(readers), len(readers)):
                    with readers[name]():
                        rates[name].append(self.commit_rate(clients))
            plain = rates.pop("nobody")
            shares = [f"{name} leaves {spread([a / b for a, b in zip(each, plain)], '.2f')}"
                      for name, each in rates.items()]
            print(f"{clients} writing, {spread(plain, ',.0f')} commits/s: {', '.join(shares)}")

    def commit_new_key(self) -> str:
        """Does not wait for the commit."""
        self.last_key += 1
        print(f"INSERT INTO items VALUES ({self.last_key}, 0);", file=self.sql.input, flush=True)
        return str(self.last_key)

    def time_commits(self, reader: Process) -> list[float]:
        times = []
        for _ in range(40):
            time.sleep(random.uniform(0.01, 0.03))
            start = time.perf_counter()
            await_output(reader, self.commit_new_key())
            times.append((time.perf_counter() - start) * 1000)
        return times

    def compare_latency(self, title: str) -> None:
        readers: dict[str, Callable[[], AbstractContextManager[Process]]] = {
            "follow": self.followed, "pg_recvlogical": self.peer}
        times: dict[str, list[float]] = {name: [] for name in readers}
        for _ in range(self.rounds):
            for name, start in readers.items():
                with start() as reader:
                    times[name] += self.time_commits(reader)
        for name, each in times.items():
            print(f"{title}, through {name}: median {statistics.median(each):.2f} ms, "
                  f"99th percentile {statistics.quantiles(each, n=100, method='inclusive')[98]:.2f} ms")
        ours, theirs = (statistics.median(each) for each in times.values())
        print(f"{title}: ratio of the medians {ours / theirs:.2f}")

    def latency(self) -> None:
        self.compare_latency("a lone commit")
        with running([*self.pgbench, "--rate=500", "--time=3600"]):
            self.compare_latency("a commit among 500 a second")

    def drain_rate(self, reader: Process, rows: int) -> float:
        """The server's sender is frozen while the backlog is written, so that it decodes nothing ahead."""
        sender = int(self.sql.run("SELECT active_pid FROM pg_replication_slots"))
        os.kill(sender, signal.SIGSTOP)
        try:
            for _ in range(rows // ROWS_IN_A_BATCH):
                first = random.randrange(1, TABLE_ROWS - ROWS_IN_A_BATCH)
                self.sql.run(f"UPDATE items SET n = n + 1 WHERE id >= {first} AND id < {first + ROWS_IN_A_BATCH}")
            last = self.commit_new_key()
            self.sql.run("SELECT")
        finally:
            os.kill(sender, signal.SIGCONT)
        start = time.perf_counter()
        await_output(reader, last)
        return rows / (time.perf_counter() - start)

    def drain(self, rows: int) -> None:
        ours, theirs, peak = [], [], 0.0
        for _ in range(self.rounds):
            with self.follower() as follower, self.listener() as listener:
                ours.append(self.drain_rate(listener, rows))
                status = Path(f"/proc/{follower.pid}/status").read_text()
                peak = max(peak, int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
            with self.peer() as peer:
                theirs.append(self.drain_rate(peer, rows))
        print(f"a backlog of {rows:,} rows: follow {spread(ours, ',.0f')} rows/s in {peak:.0f} MiB, pg_recvlogical "
              f"{spread(theirs, ',.0f')}, ratio {spread([a / b for a, b in zip(ours, theirs)], '.2f')}")


def main() -> None:
    parts = ["writers", "latency", "drain"]
    parser = argparse.ArgumentParser(prog="tools/bench-follow", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of wipecast and wipecast-broker")
    parser.add_argument("--only", choices=parts, action="append", help="measure only this; it may be repeated")
    parser.add_argument("--rounds", type=int, default=5, help="how often to measure each contestant")
    parser.add_argument("--backlog", type=int, default=300_000, metavar="ROWS", help="how many rows to drain")
    arguments = parser.parse_args()
    if arguments.rounds < 1 or arguments.backlog < 1 or arguments.backlog % ROWS_IN_A_BATCH:
        parser.error(f"--rounds must be at least 1, and --backlog a multiple of {ROWS_IN_A_BATCH}")
    with ExitStack() as stack:
        bench = Bench(stack, arguments.programs.resolve(), arguments.rounds)
        print("PostgreSQL", bench.sql.run("SHOW server_version"), "with fsync", bench.sql.run("SHOW fsync"))
        steps: list[Callable[[], None]] = [bench.writers, bench.latency, lambda: bench.drain(arguments.backlog)]
        for part, step in zip(parts, steps):
            if part in (arguments.only or parts):
                step()


if __name__ == "__main__":
    main()
