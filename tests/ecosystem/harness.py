"""Starts the built programs for a unittest case, on free loopback ports, and stops them when the case ends."""

import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("PROGRAMS", ROOT / "build" / "bin"))
ENVIRONMENT = {name: value for name, value in os.environ.items()
               if not name.startswith("WIPECAST_") and not name.lower().endswith("_proxy")}
PATIENCE = 30
ANY_PORT = "tcp://127.0.0.1:0"


def eventually(condition, what):
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited in vain for {what}")
        time.sleep(0.01)
    return value


def reserve_port(case):
    """A free loopback port that no other test is given, and that a server can bind again and again."""
    reserved = case.enterContext(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return reserved.getsockname()[1]


class Program:
    def __init__(self, case, command):
        folder = Path(case.enterContext(tempfile.TemporaryDirectory()))
        self.out, self.err = folder / "out", folder / "err"
        with self.out.open("wb") as out, self.err.open("wb") as err:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, cwd=folder,
                                            env=ENVIRONMENT)
        case.addCleanup(self._clean_up)

    def _clean_up(self):
        self.stop()
        if "Sanitizer" in self.log():
            raise AssertionError(self.log())

    def log(self):
        return self.err.read_text(errors="replace")

    def await_log(self, pattern):
        def found():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log())
            assert match or not ended, f"it ended before saying {pattern}:\n{self.log()}"
            return match
        return eventually(found, pattern)

    def json_lines(self, kind=None):
        lines = [json.loads(line) for line in self.out.read_bytes().split(b"\n")[:-1]]
        return [line for line in lines if kind in (None, line.get("type"))]

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.thaw()
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


class Broker(Program):
    def __init__(self, case, *flags, lease="1s", store="memory", listen=None, events=ANY_PORT, http="127.0.0.1:0"):
        addresses = ["--listen", listen, "--events", events] if listen else ["--listen", ANY_PORT]
        super().__init__(case, [PROGRAMS / "wipecast-broker", *addresses, "--http", http,
                                "--lease", lease, "--store", store, *flags])
        self.case = case
        self.address = self.await_log(r"listening on (\S+),")[1]
        self.url = self.await_log(r"HTTP on (\S+)")[1]

    def cli(self, *words):
        """Runs `wipecast` to its end."""
        return subprocess.run([PROGRAMS / "wipecast", "--broker", self.address, *words], env=ENVIRONMENT,
                              capture_output=True, encoding="utf-8", timeout=PATIENCE)

    def start_cli(self, *words):
        return Program(self.case, [PROGRAMS / "wipecast", "--broker", self.address, *words])

    def listener(self, name, *words):
        """A `wipecast listen --json` that is ready."""
        listener = self.start_cli("listen", "--json", f"--name={name}", *words)
        eventually(lambda: listener.json_lines("ready"), "the listener")
        return listener


class Case(unittest.TestCase):
    def folder(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory()))
