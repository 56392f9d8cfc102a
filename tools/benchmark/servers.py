"""Starts each contestant's server on free loopback ports, and stops it again."""

import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

# As a flag, it stands for the URL of a new PostgreSQL server.
DATABASE = "<database>"


@dataclass(frozen=True)
class Server:
    pid: int
    address: str
    second_address: str
    keys: str

    def memory_mib(self, field: str) -> float:
        """`field` is VmRSS for now, or VmHWM for the peak."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


def command_of(kind: str, programs: Path, port: int, second_port: int) -> list[str]:
    address, second_address = f"tcp://127.0.0.1:{port}", f"tcp://127.0.0.1:{second_port}"
    return {
        "wipecast": [str(programs / "wipecast-broker"), "--listen", address, "--events", second_address,
                     "--http", "off"],
        "zmq": [str(programs / "wipecast-trial"), "proxy", f"address={address}", f"second_address={second_address}"],
        "nats": ["nats-server", "--addr", "127.0.0.1", "--port", str(port)],
        "redis": ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "",
                  "--client-output-buffer-limit", "pubsub 0 0 0"],
    }[kind]


def make_keys(programs: Path, directory: Path) -> None:
    for name in ("broker", "node"):
        entry = subprocess.run([programs / "wipecast", "keygen", name, "--role", "admin"], cwd=directory, check=True,
                               capture_output=True).stdout
    (directory / "allow.toml").write_bytes(entry)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(command: Sequence[str], directory: Path | None = None, log: Path | None = None
            ) -> Iterator["subprocess.Popen[str]"]:
    """Without a log, its stdout is a pipe."""
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w")) if log else None
        process = stack.enter_context(
            subprocess.Popen(command, cwd=directory, stdout=output or subprocess.PIPE, stderr=output, text=True))
        stack.callback(process.kill)
        yield process


def await_start(process: "subprocess.Popen[str]", log: Path, is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 30
    while not is_ready():
        if process.poll() is not None or time.monotonic() > deadline:
            raise RuntimeError(f"{process.args!r} did not start:\n{log.read_text()}")
        time.sleep(0.01)


@contextmanager
def database(log: Path, *settings: str) -> Iterator[str]:
    """With PostgreSQL's default settings, which sync each commit, but for each NAME=VALUE."""
    [port] = free_ports(1)
    script = Path(__file__).resolve().parents[1] / "postgres"
    # On a disk, and where PostgreSQL's own user can reach it.
    with (tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
          running([str(script), "run", folder, str(port), *(f"--{each}" for each in settings)], log=log) as process):
        try:
            await_start(process, log, lambda: "ready to accept connections" in log.read_text())
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            process.send_signal(signal.SIGQUIT)
            process.wait()


@contextmanager
def server(kind: str, programs: Path, flags: Sequence[str]) -> Iterator[Server]:
    with ExitStack() as stack:
        # Beside the programs, since /tmp may be in memory and flatter a durable store.
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=programs.parent)))
        keys = str(directory) if "--key-file" in flags else ""
        if keys:
            make_keys(programs, directory)
        flags = [stack.enter_context(database(directory / "database.log")) if flag == DATABASE else flag
                 for flag in flags]
        port, second_port = free_ports(2)
        log = directory / "log"
        process = stack.enter_context(running([*command_of(kind, programs, port, second_port), *flags], directory, log))
        await_start(process, log, lambda: is_listening(port))
        yield Server(process.pid, f"tcp://127.0.0.1:{port}", f"tcp://127.0.0.1:{second_port}", keys)
