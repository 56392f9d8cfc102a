"""Kills and restarts a purger and its brokers under a stream of events, and watches `status --check` throughout."""

import itertools
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Program, eventually, reserve_port
from group import status_of
from mock_proxy import RESET, MockProxy, kill, ready

AGAIN = 0.3


class KillTrial:
    def __init__(self, case, stores):
        """One broker runs on each of `stores`."""
        self.case = case
        self.stores = stores
        self.addresses = [f"tcp://127.0.0.1:{reserve_port(case)}" for _ in stores]
        self.brokers = [self.start_broker(index) for index in range(len(stores))]
        self.proxy = MockProxy(case)
        self.purger = self.start_purger()
        self.written = {}  # When each key was announced.
        self.absences = []  # From the purger's end to the next one's start.
        self.checks = []  # When each began and ended, and its exit code.
        self.kills = 0
        self.finished = threading.Event()

    def command(self, *words):
        return [PROGRAMS / "wipecast", "--broker", ",".join(self.addresses), *words]

    def start_broker(self, index):
        term = ["--term", "1s"] if len(self.stores) > 1 else []
        return Broker(self.case, *term, lease="600ms", store=self.stores[index], listen=self.addresses[index])

    def start_purger(self):
        return ready(Program(self.case, self.command(*self.proxy.purge_words(again=f"{AGAIN * 1000:.0f}ms"))))

    def check(self):
        began = time.monotonic()
        code = subprocess.run(self.command("status", "--check"), env=ENVIRONMENT, capture_output=True,
                              timeout=PATIENCE).returncode
        self.checks.append((began, time.monotonic(), code))
        return code

    def keep_checking(self):
        while not self.finished.wait(0.02):
            self.check()

    def keep_writing(self):
        with subprocess.Popen(self.command("announce", "-", "--wait", "accepted", "--timeout", f"{PATIENCE}s"),
                              env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                              stderr=subprocess.DEVNULL, text=True, bufsize=1) as writer:
            while not self.finished.wait(0.02):
                key = f"k{len(self.written)}"
                self.written[key] = time.monotonic()
                writer.stdin.write(f'{{"entity":"page","action":"update","key":"{key}"}}\n')
        assert writer.returncode == 0

    def restart_leader(self, end):
        def leaders():
            return [index for index, broker in enumerate(self.brokers) if status_of(broker)["role"] == "leader"]
        index = eventually(leaders, "a leader")[0]
        end(self.brokers[index])
        self.kills += 1
        if len(self.brokers) > 1:
            eventually(lambda: status_of(self.brokers[1 - index])["role"] == "leader", "the failover")
        self.brokers[index] = self.start_broker(index)

    def fault(self, end_purger, end_broker):
        if end_purger:
            end_purger(self.purger)
            self.kills += 1
        since = time.monotonic()
        if end_broker:
            self.restart_leader(end_broker)
        if end_purger:
            eventually(lambda: self.check() != 1, "an answer")
            self.absences.append((since, time.monotonic()))
            self.purger = self.start_purger()
        eventually(lambda: self.check() == 0, "the check to pass")

    def run(self, kills):
        faults = itertools.cycle([(kill, kill), (Program.stop, None), (None, kill), (kill, None), (None, Program.stop)])
        with ThreadPoolExecutor(2) as pool:
            tasks = [pool.submit(self.keep_checking), pool.submit(self.keep_writing)]
            try:
                # A reset would cover a lost key, so the first ones are seen off before the faults begin.
                self.proxy.await_line("PURGE /p/k20", 2)
                self.first_resets = self.proxy.lines().count(RESET)
                while self.kills < kills:
                    self.fault(*next(faults))
            finally:
                self.finished.set()
            for task in tasks:
                task.result()
        return self

    def uncovered(self):
        """The keys that have had neither a purge nor a reset since `--again` after they were announced."""
        last = defaultdict(float, {request.line: request.time for request in list(self.proxy.requests)})
        return [key for key, written in self.written.items()
                if max(last[f"PURGE /p/{key}"], last[RESET]) < written + AGAIN]

    def codes_while_absent(self):
        return [code for began, ended, code in self.checks
                if any(since <= began and ended <= until for since, until in self.absences)]

    def __str__(self):
        lines, codes = self.proxy.lines(), self.codes_while_absent()
        return (f"{len(self.brokers)} broker(s): {self.kills} kills and stops, {len(self.absences)} of the purger; "
                f"{len(self.written)} keys, {len(set(lines) - {RESET})} purged by key, {len(self.uncovered())} "
                f"uncovered; {lines.count(RESET) - self.first_resets} reset requests; {len(self.checks)} checks, "
                f"{len(codes)} while it was absent, of which {codes.count(0)} passed")
