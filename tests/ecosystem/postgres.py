"""A throw-away PostgreSQL for a unittest case, a pool for it, and a proxy that can silence the way to it."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from harness import ENVIRONMENT, PATIENCE, ROOT, Program, reserve_port

SCRIPT = ROOT / "tools" / "postgres"
BIN = Path(subprocess.check_output([SCRIPT, "bin"], text=True).strip())


def url_of(port, database="postgres", user="postgres"):
    return f"postgresql://{user}@127.0.0.1:{port}/{database}"


def run(program, *words, text=None):
    """Runs one of PostgreSQL's programs, and returns what it printed."""
    done = subprocess.run([BIN / program, *words], input=text, env={**ENVIRONMENT, "PGCLIENTENCODING": "UTF8"},
                          capture_output=True, encoding="utf-8", timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sql(url, statements):
    """Types the statements into psql, and returns the bare rows."""
    return run("psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url, text=statements).strip()


class ForClass:
    """Stands for a case in setUpClass, so that a whole class shares one server."""

    def __init__(self, cls):
        self.enterContext, self.addCleanup = cls.enterClassContext, cls.addClassCleanup


class Server:
    """Its port stays reserved, so it can stop and start again."""

    def __init__(self, case, start=True, settings=(), programs=BIN):
        """Each setting is NAME=VALUE."""
        self.case = case
        self.options = [word for setting in ("fsync=off", *settings) for word in ("-c", setting)]
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp())
        case.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        self.port = reserve_port(case)
        self.url = url_of(self.port)
        self.numbers = itertools.count(1)
        if start:
            self.start()

    def start(self):
        self.program = Program(self.case, ["env", f"POSTGRES_BIN={self.programs}", SCRIPT, "run", self.folder,
                                           str(self.port), *self.options])
        self.case.addCleanup(self.stop, signal.SIGQUIT)
        self.program.await_log(r"ready to accept (read.only )?connections")

    def stop(self, how=signal.SIGINT):
        """SIGINT is a fast shutdown, and SIGQUIT a crash."""
        self.program.process.send_signal(how)
        self.program.process.wait(PATIENCE)

    def new_database(self, options=""):
        """Returns its name."""
        name = f"case_{next(self.numbers)}"
        sql(self.url, f"CREATE DATABASE {name} {options}")
        return name


class Pool(Program):
    """PgBouncer in transaction mode with a single server connection, so that every client shares one session."""

    def __init__(self, case, server):
        folder = Path(case.enterContext(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        self.port = reserve_port(case)
        self.url = url_of(self.port)
        (folder / "pool.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n")
        not_as_root = ["--user", "nobody"] if os.geteuid() == 0 else []
        super().__init__(case, [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", *not_as_root, folder / "pool.ini"])
        self.await_log("process up")


class Proxy:
    """Forwards to a loopback port."""

    def __init__(self, case, target_port):
        self.target_port = target_port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.links = []
        self.swallowing = False
        self.lock = threading.Lock()
        self.acceptor = threading.Thread(target=self._accept, daemon=True)
        self.acceptor.start()
        case.addCleanup(self._close)

    def swallow_open(self):
        """The open connections carry nothing ever again, not even a close. New ones are served."""
        with self.lock:
            for _, _, swallowed in self.links:
                swallowed.set()

    def swallow_all(self):
        """The same, and for new connections too until `heal`."""
        self.swallowing = True
        self.swallow_open()

    def heal(self):
        self.swallowing = False

    def _accept(self):
        while True:
            try:
                client, _ = self.listener.accept()
            except OSError:
                return
            server, swallowed = socket.socket(), threading.Event()
            with self.lock:
                self.links.append((client, server, swallowed))
                if self.swallowing:
                    continue
            if server.connect_ex(("127.0.0.1", self.target_port)) != 0:
                client.close()
                continue
            for source, sink in ((client, server), (server, client)):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._pump, args=(source, sink, swallowed), daemon=True).start()

    @staticmethod
    def _pump(source, sink, swallowed):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not swallowed.is_set():
                sink.sendall(data)
        if not swallowed.is_set():
            with contextlib.suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

    def _close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        for end in [self.listener, *(end for link in self.links for end in link[:2])]:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()
