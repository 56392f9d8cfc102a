from __future__ import annotations

import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _process
from ._arguments import Key, Seconds, check_plain, key_text, texts, timeout_ms, times, values
from ._calls import refuse_inside_listener
from ._errors import InvalidInput, UsageError, log
from ._events import ACTIONS, Action, Event, Failure, Freshness, Reset
from ._notices import Kind, Notice
from ._session import Session
from ._subscription import ON, WATCH, Subscription, in_force
from ._threads import start_thread
from ._ticket import Ticket

if TYPE_CHECKING:
    from ._cache import Cache

# A child that is only on its way to exec, or to another fork, is gone by then and never joins.
_SECONDS_BEFORE_LISTENERS_REJOIN = 0.1


class Broadcaster:
    """One node of the cluster, for any number of threads and event loops.

    It connects in the background, so it may start before the broker. In a forked child it becomes a new node.
    A `durable` one's name and listeners stay with the parent: in the child it only caches and announces.
    """

    def __init__(self, broker: str | Sequence[str] | None = None, *, name: str | None = None,
                 events: str | None = None, secret_key: str | None = None, broker_key: str | None = None,
                 secret_key_file: str | os.PathLike[str] | None = None,
                 broker_key_file: str | os.PathLike[str] | None = None,
                 observer: bool = False, durable: bool = False, collapse_after: int | None = None,
                 outbox_events: int | None = None, outbox_bytes: int | None = None,
                 inbox_bytes: int | None = None, drain_timeout: Seconds | None = None,
                 on_freshness: Callable[[Freshness], object] | None = None,
                 on_failure: Callable[[Failure], object] | None = None) -> None:
        if isinstance(broker, Sequence) and not isinstance(broker, str):
            broker = ",".join(texts(broker, "broker"))
        for what, callback in ("on_freshness", on_freshness), ("on_failure", on_failure):
            if callback is not None:
                check_plain(callback, what)
        self._options = times(drain_timeout=drain_timeout) + values(
            broker=broker, name=name, events=events, secret_key=secret_key, broker_key=broker_key,
            secret_key_file=None if secret_key_file is None else os.path.abspath(secret_key_file),
            broker_key_file=None if broker_key_file is None else os.path.abspath(broker_key_file),
            observer=observer, durable=durable, collapse_after=collapse_after,
            outbox_events=outbox_events, outbox_bytes=outbox_bytes, inbox_bytes=inbox_bytes)
        self._durable_name = name if durable else None
        self._is_child = False
        self._on_freshness, self._on_failure = on_freshness, on_failure
        self._caches: weakref.WeakSet[Cache[Any]] = weakref.WeakSet()
        self._lock = threading.RLock()
        self._closed = False
        self._session = self._new_session()

    @property
    def name(self) -> str:
        return self._joined().native.name()

    def announce(self, entity: str, action: Action, key: Key) -> Ticket:
        """Queues an event for every subscribed node. Commit first. This node has dropped the key on return."""
        if action not in ACTIONS:
            raise InvalidInput(f"unknown action {action!r}; use 'create', 'update' or 'drop'")
        session = self._joined()
        return Ticket(self, session, session.native.announce(entity, ACTIONS.index(action), key_text(key)))

    def announce_reset(self, entity: str) -> Ticket:
        """The same for every key of the entity."""
        session = self._joined()
        return Ticket(self, session, session.native.announce_reset(entity))

    def sync(self, *entities: str) -> Ticket:
        """Call it after a commit to guarded entities. Once the receipt has settled, no cache returns an older value."""
        session = self._joined()
        return Ticket(self, session, session.native.sync(texts(entities, "the arguments of sync")))

    def on(self, entity: str, on_event: Callable[[Event], object], on_reset: Callable[[Reset], object], *,
           wait: bool = True) -> Subscription:
        """Hears one entity. With `wait` it waits for the broker, a lease at most; else it may begin with a reset."""
        return Subscription(self, ON, (entity,), on_event, on_reset, wait)

    def watch(self, entities: Iterable[str], on_event: Callable[[Event], object], on_reset: Callable[[Reset], object],
              *, wait: bool = True) -> Subscription:
        """Hears these entities, or every entity if there are none, and the built-in ones as plain events."""
        return Subscription(self, WATCH, texts(entities, "entities"), on_event, on_reset, wait)

    def fresh(self, entity: str) -> bool:
        """Whether the node subscribes to the entity and is fresh for it."""
        return self._joined().native.fresh(entity)

    def wait_fresh(self, timeout: Seconds | None = None) -> bool:
        """Waits until the node has reached a broker and is fresh for all that it subscribes to."""
        refuse_inside_listener(self, "freshness")
        session = self._joined()
        if self._closed:
            return False
        notice = session.notices.wait(partial(session.native.on_fresh, timeout_ms(timeout)))
        return notice is not None and notice.code == "none"

    async def await_fresh(self, timeout: Seconds | None = None) -> bool:
        """`wait_fresh` for async code."""
        refuse_inside_listener(self, "freshness")
        session = self._joined()
        if self._closed:
            return False
        notice = await session.notices.wait_async(partial(session.native.on_fresh, timeout_ms(timeout)))
        return notice.code == "none"

    def close(self, timeout: Seconds | None = None) -> int:
        """Sends what is queued, for `timeout` or else `drain_timeout` at most, and leaves the cluster.

        Returns how many announcements the broker had not accepted. Afterwards every read goes to its loader.
        """
        session = self._begin_close(timeout)
        if session.notices.inherited:
            return 0
        if sys.is_finalizing():  # Python's other threads have stopped.
            return session.native.close(timeout_ms(timeout))
        notice = session.notices.wait(session.notices.on_closed)
        session.callbacks.join()
        return notice.number if notice else 0

    async def aclose(self, timeout: Seconds | None = None) -> int:
        """`close` for async code."""
        notices = self._begin_close(timeout).notices
        return 0 if notices.inherited else (await notices.wait_async(notices.on_closed)).number

    def __enter__(self) -> Broadcaster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Broadcaster:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _subscriptions(self) -> list[Subscription]:
        return [subscription for subscription in in_force.copy() if subscription._node is self]

    def _check_may_listen(self) -> None:
        if self._is_child and self._durable_name:
            raise UsageError(f"the durable node {self._durable_name!r} stays with the parent of this process, "
                             "so it cannot listen here; make the Broadcaster after the fork")

    def _begin_close(self, timeout: Seconds | None) -> Session:
        limit = timeout_ms(timeout)
        with self._lock:
            self._closed = True
        # Natively first: a call that is dropped while the node is open would count as applied.
        self._session.native.begin_close(limit)
        for subscription in self._subscriptions():
            subscription._end()
        return self._session

    def _report(self, notice: Notice) -> None:
        if notice.kind == Kind.FRESHNESS and self._on_freshness:
            self._on_freshness(Freshness(bool(notice.number), notice.message))
        elif notice.kind == Kind.FAILURE and self._on_failure:
            self._on_failure(Failure(notice.origin, notice.entity, notice.key, notice.number, notice.message))

    def _new_session(self) -> Session:
        session = Session(self._options, self._report)
        # At exit the native library closes it, after the handlers that may still announce.
        weakref.finalize(self, session.native.begin_close, -1).atexit = False
        _process.follow(self)
        return session

    def _joined(self) -> Session:
        """This process's session. In a forked child, the first call joins the cluster anew."""
        if self._session.notices.inherited:
            with self._lock:
                if self._session.notices.inherited and not self._closed:
                    self._rejoin()
        return self._session

    def _rejoin(self) -> None:
        session = self._new_session()
        for subscription in self._subscriptions():
            subscription._rejoin(session)
        for cache in list(self._caches):
            cache._attach(session, wait=False)
        self._session = session

    def _forked(self) -> None:
        self._lock = threading.RLock()
        self._session.notices.inherited = True
        self._is_child = True
        subscriptions = self._subscriptions()
        for subscription in subscriptions:
            subscription._forked()
        if self._durable_name:
            # One process holds the name. A child that waited for it could not announce, and might take it later.
            self._options = [option for option in self._options if option[0] not in ("name", "durable")]
            in_force.difference_update(subscriptions)
            if subscriptions:
                start_thread("forked", self._warn_soon)
        elif subscriptions:  # They must hear events even if the child never calls the node.
            start_thread("rejoin", self._rejoin_soon)

    def _warn_soon(self) -> None:
        """The parent may be about to exit, as a daemon's does, and then nobody listens."""
        time.sleep(_SECONDS_BEFORE_LISTENERS_REJOIN)
        log(logging.WARNING, "usage",
            f"the listeners of the durable node {self._durable_name!r} stay with the parent of this process")

    def _rejoin_soon(self) -> None:
        time.sleep(_SECONDS_BEFORE_LISTENERS_REJOIN)
        self._joined()
