"""The package's threads. They use `threading` alone, so under gevent they are greenlets."""

import collections
import concurrent.futures
import contextlib
import logging
import os
import threading
from collections.abc import Callable
from typing import TypeVar

from ._errors import Unavailable, log

T = TypeVar("T")


def start_thread(name: str, target: Callable[[], object]) -> None:
    process = os.getpid()

    def run() -> None:
        target()
        if os.getpid() != process:
            # A greenlet outlives a fork, but `threading` has forgotten it and would print a KeyError at its end.
            threading.Event().wait()

    try:
        threading.Thread(target=run, name=f"wipecast-{name}", daemon=True).start()
    except RuntimeError as error:
        raise Unavailable(f"cannot start a thread: {error}") from None


def interruptibly(call: Callable[[], T]) -> T:
    """Makes a native call that waits, in such a way that Ctrl-C ends the wait. The call then ends by itself."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    outcome: concurrent.futures.Future[T] = concurrent.futures.Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    start_thread("wait", run)
    return outcome.result()


class Worker:
    """Runs jobs in order, on a thread that the first one starts."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._jobs: collections.deque[Callable[[], object]] = collections.deque()
        self._changed = threading.Condition()
        self._running = False
        self._retired = False
        self._thread: int | None = None

    def submit(self, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify_all()
            if not self._running:
                # If there is no thread to be had, the next job tries again.
                with contextlib.suppress(Unavailable):
                    start_thread(self._name, self._run)
                    self._running = True

    def retire(self) -> None:
        """From now on the thread ends whenever it has nothing to do."""
        with self._changed:
            self._retired = True
            self._changed.notify_all()

    def join(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._running or self._thread == threading.get_ident())

    def _run(self) -> None:
        self._thread = threading.get_ident()
        while self._await_job():
            try:
                self._jobs.popleft()()
            except BaseException as error:
                log(logging.ERROR, "internal", "a callback raised an exception", error)

    def _await_job(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._retired)
            if not self._jobs:
                self._running, self._thread = False, None
                self._changed.notify_all()
            return self._running
