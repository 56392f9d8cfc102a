"""A throw-away broker for your tests."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from typing import Any

from ._broadcaster import Broadcaster
from ._errors import Unavailable

__all__ = ["Broker"]

_PATIENCE = 30
# The subshell kills the broker when our end of the pipe closes, as it does however this process ends.
_WATCHED = 'exec 3<&0; (read -r _ <&3; kill -9 $$) >/dev/null 2>&1 & exec "$@" 3<&-'


class Broker:
    """Runs $WIPECAST_BROKER_PROGRAM, or else `wipecast-broker` from PATH, in memory and on free loopback ports.

    `flags` are passed on. Like any broker it settles no receipt during its first lease, so share one between tests.
    """

    def __init__(self, *flags: str, lease: float = 1) -> None:
        name = os.environ.get("WIPECAST_BROKER_PROGRAM") or "wipecast-broker"
        if not (program := shutil.which(name)):
            raise Unavailable(f"cannot find {name}; install it, or name it in WIPECAST_BROKER_PROGRAM")
        self._nodes: list[Broadcaster] = []
        self._log = tempfile.TemporaryFile()
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHED, "sh", program, "--listen", "tcp://127.0.0.1:0", "--http", "off",
             "--store", "memory", "--lease", f"{round(lease * 1000)}ms", *flags],
            stdin=subprocess.PIPE, stdout=self._log, stderr=self._log,
            env={key: value for key, value in os.environ.items() if not key.startswith("WIPECAST_BROKER_")})
        try:
            self.address = self._await_address()
        except BaseException:
            self.stop()
            raise

    def node(self, **options: Any) -> Broadcaster:
        """A node that has reached this broker, and that `stop` closes."""
        node = Broadcaster(self.address, **options)
        self._nodes.append(node)
        if not node.wait_fresh(_PATIENCE):
            raise Unavailable(f"the broker at {self.address} does not answer")
        return node

    def stop(self) -> None:
        while self._nodes:
            self._nodes.pop().close()
        if self._process.returncode is None:
            self._process.communicate(b"\n")
        self._log.close()

    def __enter__(self) -> Broker:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _await_address(self) -> str:
        deadline = time.monotonic() + _PATIENCE
        while True:
            # This leaves it unreaped, so that the subshell cannot kill another process that took its id.
            ended = os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            said = os.pread(self._log.fileno(), 1 << 16, 0).decode(errors="replace")
            if found := re.search(r"listening on (\S+),", said):
                return found[1]
            if ended or time.monotonic() > deadline:
                raise Unavailable(f"the broker did not start: {said.strip()}")
            time.sleep(0.005)
