"""Serves a native node's queue, and lets threads and tasks wait for what it brings."""

from __future__ import annotations

import asyncio
import contextlib
import enum
import itertools
import select
import threading
from collections.abc import Callable
from typing import NamedTuple

from . import _native
from ._errors import error_of
from ._threads import start_thread

Request = Callable[[int], None]  # Asks the native node for a notice with this tag.


class Kind(enum.IntEnum):
    READY = 1
    RECEIPT = 2
    DONE = 3
    EVENT = 4
    RESET = 5
    FREED = 6
    DIAGNOSTIC = 7
    FRESHNESS = 8
    FAILURE = 9
    CLOSED = 10


class Notice(NamedTuple):
    kind: int
    code: str
    tag: int
    call: int
    number: int
    action: int
    own: int
    level: int
    entity: str
    key: str
    origin: str
    message: str
    receipt: _native._Receipt | None


class Notices:
    """Its thread runs none of the user's code, and ends once the node has closed and nobody waits."""

    def __init__(self, node: _native.Node, unasked: Callable[[Notice], None]) -> None:
        self.inherited = False  # This is a forked child's copy, which has no queue.
        self._node = node
        self._unasked = unasked
        self._tags = itertools.count(1)
        self._expected: dict[int, Callable[[Notice], object]] = {}
        self._lock = threading.RLock()
        self._serving = False
        self._closed: Notice | None = None
        self._closers: list[int] = []

    def serve(self) -> None:
        with self._lock:
            if not self._serving:
                start_thread("queue", self._run)
                self._serving = True

    def expect(self, request: Request, then: Callable[[Notice], object]) -> int:
        if self.inherited:
            raise error_of("closed", "this belongs to the parent of this process")
        tag = next(self._tags)
        self._expected[tag] = then
        try:
            self.serve()
            request(tag)
        except BaseException:
            self._expected.pop(tag, None)
            raise
        return tag

    def wait(self, request: Request, timeout: float | None = None) -> Notice | None:
        came: list[Notice] = []
        ready = threading.Event()

        def wake(notice: Notice) -> None:
            came.append(notice)
            ready.set()

        tag = self.expect(request, wake)
        try:
            return came[0] if ready.wait(timeout) else None
        finally:
            self._expected.pop(tag, None)

    async def wait_async(self, request: Request) -> Notice:
        loop = asyncio.get_running_loop()
        came: asyncio.Future[Notice] = loop.create_future()

        def settle(notice: Notice) -> None:
            if not came.done():
                came.set_result(notice)

        def wake(notice: Notice) -> None:
            with contextlib.suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(settle, notice)

        tag = self.expect(request, wake)
        try:
            return await came
        finally:
            self._expected.pop(tag, None)

    def on_closed(self, tag: int) -> None:
        """A request for the notice that the node has closed, which any number may make, at any time."""
        self._closers.append(tag)
        if self._closed:
            self._answer(tag, self._closed)

    def _answer(self, tag: int, notice: Notice) -> None:
        if then := self._expected.pop(tag, None):
            then(notice)

    def _take(self, notice: Notice) -> None:
        if notice.kind in (Kind.READY, Kind.RECEIPT, Kind.DONE):
            self._answer(notice.tag, notice)
            return
        self._unasked(notice)
        if notice.kind == Kind.CLOSED:
            self._closed = notice
            for tag in self._closers:
                self._answer(tag, notice)

    def _run(self) -> None:
        readable = select.poll()
        readable.register(self._node.descriptor(), select.POLLIN)
        # Under gevent this loop outlives a fork.
        while not self.inherited:
            if fields := self._node.take_notice():
                self._take(Notice(*fields))
                continue
            with self._lock:
                if self._closed and not self._expected:
                    self._serving = False
                    return
            # Those who give up a wait do not wake this thread, so on a closed node it looks again.
            readable.poll(100 if self._closed else None)
