from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import inspect
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING

from ._arguments import check_callable
from ._calls import Call, current_call, inside_listener
from ._errors import UsageError, log
from ._events import ACTIONS, Event, Reset
from ._notices import Kind, Notice
from ._session import Session
from ._threads import interruptibly
from ._ticket import Ticket

if TYPE_CHECKING:
    from ._broadcaster import Broadcaster

ON, WATCH = 0, 1

# A subscription ends when it is cancelled or its node is closed, and never because nothing refers to it.
in_force: set[Subscription] = set()


def _running_loop() -> asyncio.AbstractEventLoop | None:
    with contextlib.suppress(RuntimeError):
        return asyncio.get_running_loop()
    return None


class Subscription:
    """What `Broadcaster.on` and `watch` return. A `with` block cancels it at its end."""

    def __init__(self, node: Broadcaster, kind: int, entities: tuple[str, ...], on_event: Callable[[Event], object],
                 on_reset: Callable[[Reset], object], wait: bool) -> None:
        check_callable(on_event, "on_event")
        check_callable(on_reset, "on_reset")
        node._check_may_listen()
        self._node, self._kind, self._entities = node, kind, entities
        self._on_event, self._on_reset = on_event, on_reset
        self._loop = _running_loop()
        self._call: Call | None = None
        self._owed_reset = False
        self._attach(node._joined())
        try:
            if not node._closed:
                in_force.add(self)
            interruptibly(lambda: self._register(wait))
        except BaseException:
            self._end()
            raise

    def fresh(self) -> bool:
        """Whether it is in force and the node is fresh for its entities. Ask before you trust what it keeps."""
        self._node._joined()
        return not self._owed_reset and self._native.fresh()

    def cancel(self) -> None:
        """On return the callbacks are never called again. It waits for one that is running, where that is possible."""
        # Natively first: a call that is dropped while it is registered would count as applied.
        self._native.unregister()
        self._end()
        call = self._call
        if call and not inside_listener(self._node) and not (self._loop and self._loop is _running_loop()):
            call.ended.wait()

    def __enter__(self) -> Subscription:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _attach(self, session: Session) -> None:
        self._session = session
        self._tag = next(session.listener_tags)
        self._native = session.native.new_listener(self._tag)
        session.listeners[self._tag] = self._deliver

    def _register(self, wait: bool) -> None:
        self._native.register(self._kind, self._entities, wait)
        if self not in in_force:
            self._end()

    def _forked(self) -> None:
        self._loop = self._call = None
        self._owed_reset = True

    def _rejoin(self, session: Session) -> None:
        self._attach(session)
        self._register(wait=False)
        # The node begins it with a reset, unless another subscription has had the entity confirmed already.
        session.notices.expect(partial(session.native.on_fresh, -1),
                               lambda notice: session.calls.submit(partial(self._deliver, notice)))

    def _end(self) -> None:
        in_force.discard(self)
        self._session.listeners.pop(self._tag, None)
        self._native.unregister()

    def _deliver(self, notice: Notice) -> None:
        node = self._session.native
        # This comes before the test of `in_force`, so that `cancel` either prevents the call or sees it.
        self._call = call = Call(self._node)
        token = current_call.set(call)
        try:
            if self in in_force:
                self._run(notice, call)
        except BaseException as error:
            call.ended.set()
            # The failure is reported even if the exception cannot be printed.
            failure = type(error).__name__
            with contextlib.suppress(Exception):
                failure = f"{failure}: {error}".encode(errors="replace").decode()
            node.end_call(notice.call, failure)
            log(logging.WARNING, "listener_failed", f"a listener of {list(self._entities)} raised an exception", error)
        else:
            call.ended.set()
            node.end_call(notice.call)
        finally:
            current_call.reset(token)

    def _run(self, notice: Notice, call: Call) -> None:
        if notice.kind == Kind.RESET:
            self._finish(self._on_reset(Reset(notice.entity, notice.message)), call)
        elif self._owed_reset:
            entity = self._entities[0] if len(self._entities) == 1 else "all"
            self._finish(self._on_reset(Reset(entity, "the process has forked")), call)
        self._owed_reset = False
        if notice.kind == Kind.EVENT:
            event = Event(notice.entity, ACTIONS[notice.action], notice.key, notice.number, notice.origin,
                          bool(notice.own))
            self._finish(self._on_event(event), call)

    def _finish(self, result: object, call: Call) -> None:
        # A lambda that announces returns the ticket without meaning to wait for it.
        if inspect.isawaitable(result) and not isinstance(result, Ticket):
            call.thread = None
            self._await(result)

    def _await(self, result: Awaitable[object]) -> None:
        """Runs an async listener on the loop that subscribed, or else on one of its own."""
        async def run() -> None:
            if self in in_force:
                await result

        coroutine, loop = run(), self._loop
        if loop is None:
            asyncio.run(coroutine)
            return
        if not loop.is_closed():
            done = asyncio.run_coroutine_threadsafe(coroutine, loop)
            # A loop may close without a word, and leave the task unfinished.
            while not done.done() and not loop.is_closed():
                concurrent.futures.wait([done], 0.1)
            if done.done():
                done.result()
                return
        raise UsageError("the event loop on which this listener subscribed has closed")
