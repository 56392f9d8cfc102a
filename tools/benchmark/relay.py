"""Measures what the relay and its triggers cost, on a throw-away PostgreSQL that syncs each commit."""

import argparse
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .servers import await_start, database, running, server

SCRIPT = Path(__file__).resolve().parents[1] / "postgres"
TABLE_ROWS = 50_000


class Session:
    """An open psql."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout
        self.input, self.output = process.stdin, process.stdout

    def run(self, statements: str) -> str:
        """Returns the last line that they printed."""
        print(f"{statements};\n\\echo done", file=self.input, flush=True)
        last = ""
        while (line := self.output.readline()) != "done\n":
            if not line:
                raise RuntimeError(f"psql failed at: {statements}")
            last = line.strip()
        return last

    def seconds(self, statements: str) -> float:
        start = time.perf_counter()
        self.run(statements)
        return time.perf_counter() - start


class Bench:
    """A database with the tables `plain` and `watched`, and a broker with the memory store."""

    def __init__(self, stack: ExitStack, programs: Path) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = Path(subprocess.check_output([SCRIPT, "bin"], text=True).strip())
        self.url = stack.enter_context(database(self.folder / "database.log"))
        broker = stack.enter_context(server("wipecast", programs, ["--store", "memory"]))
        self.cli = [str(programs / "wipecast"), "--broker", broker.address]
        self.sql = stack.enter_context(self.session())
        with self.relay():
            pass
        for table in "plain", "watched":
            self.sql.run(f"CREATE TABLE {table} (id int PRIMARY KEY, n int) WITH (fillfactor = 45);"
                         f"INSERT INTO {table} SELECT id, 0 FROM generate_series(1, {TABLE_ROWS}) id")
        self.sql.run("SELECT wipecast.watch('watched', 'row', 'id')")

    @contextmanager
    def session(self) -> Iterator[Session]:
        with subprocess.Popen([self.postgres / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.url],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            yield Session(process)

    @contextmanager
    def relay(self) -> Iterator["subprocess.Popen[str]"]:
        log = self.folder / "relay.log"
        with running([*self.cli, "relay", self.url, "--install"], log=log) as process:
            await_start(process, log, lambda: "relaying from" in log.read_text())
            yield process

    def clean(self) -> None:
        self.sql.run("TRUNCATE wipecast.outbox; VACUUM ANALYZE plain, watched; CHECKPOINT")

    def row_cost(self) -> None:
        for table in "plain", "watched":
            times = []
            for _ in range(3):
                self.clean()
                times.append(self.sql.seconds(f"UPDATE {table} SET n = n + 1"))
            print(f"a {table} row: {statistics.median(times) / TABLE_ROWS * 1e6:.0f} us")

    def commit_rate(self, table: str) -> float:
        script = f"\\set id random(1, {TABLE_ROWS})\nUPDATE {table} SET n = n + 1 WHERE id = :id;\n"
        report = subprocess.run(
            [self.postgres / "pgbench", "--no-vacuum", "--client=32", "--time=5", "--progress=1", "--file=-",
             self.url + "?options=-c%20commit_delay%3D2000%20-c%20commit_siblings%3D0"],
            input=script, capture_output=True, text=True, check=True).stderr
        # In the first second, each new session fills its caches.
        return statistics.mean(map(float, re.findall(r"([\d.]+) tps", report)[1:]))

    def writers(self) -> None:
        self.clean()
        with self.relay():
            pairs = [(self.commit_rate("plain"), self.commit_rate("watched")) for _ in range(3)]
        for plain, watched in pairs:
            print(f"32 writers: {watched:,.0f} commits/s watched, {plain:,.0f} plain, ratio {watched / plain:.2f}")

    def lone_commits(self, title: str) -> None:
        times = []
        with running([*self.cli, "listen", "--json", "lone"]) as listener:
            assert listener.stdout
            next(line for line in listener.stdout if '"ready"' in line)
            for key in range(200):
                time.sleep(random.uniform(0.01, 0.03))  # Out of step with the relay's polling.
                start = time.perf_counter()
                self.sql.run(f"SELECT wipecast.announce('lone', 'update', 'key {key}')")
                next(line for line in listener.stdout if f'"key {key}"' in line)
                times.append((time.perf_counter() - start) * 1000)
        times.sort()
        print(f"{title}: median {times[100]:.1f} ms, 99th percentile {times[197]:.1f} ms")

    def idle_cost(self, title: str) -> None:
        backend = self.sql.run("SELECT pid FROM pg_stat_activity WHERE application_name = 'wipecast relay'")

        def cpu_seconds() -> float:
            return int(Path(f"/proc/{backend}/schedstat").read_text().split()[0]) / 1e9
        start, before = time.perf_counter(), cpu_seconds()
        time.sleep(2)
        print(f"{title}: {(cpu_seconds() - before) / (time.perf_counter() - start):.1%} of a database core")

    def quiet(self) -> None:
        self.clean()
        with self.relay():
            self.lone_commits("a lone commit")
            self.idle_cost("an idle relay")
            with self.session() as other:
                print("DO 'BEGIN FOR i IN 1..600 LOOP UPDATE plain SET n = 0 WHERE id = 1; COMMIT;"
                      "PERFORM pg_sleep(0.003); END LOOP; END';", file=other.input, flush=True)
                self.idle_cost("an idle relay beside other commits")

    def drain(self, rows: int) -> None:
        self.clean()
        with self.session() as holder:
            holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            self.sql.run("INSERT INTO wipecast.outbox (entity, action, key) "
                         f"SELECT 'row', 'update', n FROM generate_series(1, {rows}) n")
            last = int(self.sql.run("SELECT currval('wipecast.outbox_id_seq')"))
            with self.relay() as relay:
                quarters = []
                for left in 3, 2, 1, 0:
                    start = time.perf_counter()
                    while self.sql.run(f"SELECT 1 FROM wipecast.outbox WHERE id = {last - left * rows // 4}"):
                        time.sleep(0.02)
                    quarters.append(time.perf_counter() - start)
                peak = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{relay.pid}/status").read_text())[0]) / 1024
                print(f"{rows:,} rows under an old snapshot: {sum(quarters):.1f} s, by quarters "
                      f"{', '.join(f'{each:.1f}' for each in quarters)}; the relay peaks at {peak:.0f} MiB")
                self.lone_commits("a lone commit after that")


def main() -> None:
    parts = ["rows", "writers", "quiet", "drain"]
    parser = argparse.ArgumentParser(prog="tools/bench-relay", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help="the folder of wipecast and wipecast-broker")
    parser.add_argument("--only", choices=parts, action="append", help="measure only this; it may be repeated")
    parser.add_argument("--backlog", type=int, default=1_000_000, metavar="ROWS", help="how many rows to drain")
    arguments = parser.parse_args()
    if arguments.backlog < 4:
        parser.error("--backlog must be at least 4")
    with ExitStack() as stack:
        bench = Bench(stack, arguments.programs.resolve())
        print("PostgreSQL", bench.sql.run("SHOW server_version"), "with fsync", bench.sql.run("SHOW fsync"))
        steps: list[Callable[[], None]] = [bench.row_cost, bench.writers, bench.quiet,
                                           lambda: bench.drain(arguments.backlog)]
        for part, step in zip(parts, steps):
            if part in (arguments.only or parts):
                step()


if __name__ == "__main__":
    main()
