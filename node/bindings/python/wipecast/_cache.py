from __future__ import annotations

import inspect
import operator
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, overload

from . import _cached, _load, _native
from ._arguments import Key, Seconds, check_plain, key_text, several, texts, times, values
from ._broadcaster import Broadcaster
from ._calls import inside_listener
from ._errors import InvalidType, UsageError
from ._read import ABSENT, ASYNC, BLOCKING, IMPATIENT, Read, Store
from ._session import Session
from ._threads import interruptibly
from ._ticket import Ticket
from ._values import Numbers, Values

K = TypeVar("K", bound=Key)
V = TypeVar("V")
D = TypeVar("D")
F = TypeVar("F", bound=Callable[[Any], Any])


@dataclass(frozen=True)
class CacheStats:
    """Each key that is read is a hit, a miss, or a bypass while the cache is not fresh."""

    hits: int
    misses: int
    bypasses: int
    evictions: int
    entries: int
    bytes: int
    verified: int
    unannounced: int


class Cache(_native.Reader, Generic[V]):
    """Values of one entity, by key. No read that begins after a write's receipt has settled returns an older value.

    Every caller gets the same object, so treat values as read-only. With `wait`, making a cache waits for the broker,
    a lease at most. While it is not fresh, every read goes to its loader.
    """

    def __init__(self, node: Broadcaster, entity: str, *, depends_on: Iterable[str] = (),
                 max_entries: int | None = None, max_bytes: int | None = None, max_loads: int | None = None,
                 ttl: Seconds | None = None, ttl_jitter: float | None = None, replica_lag: Seconds | None = None,
                 max_stale: Seconds | None = None, wait: bool = True) -> None:
        if not isinstance(node, Broadcaster):
            raise InvalidType(f"a cache needs a Broadcaster, not {type(node).__name__}")
        self._node, self._entity = node, entity
        self._options = values(max_entries=max_entries, max_bytes=max_bytes, max_loads=max_loads, ttl_jitter=ttl_jitter)
        self._options += times(ttl=ttl, replica_lag=replica_lag, max_stale=max_stale)
        self._options += [("depends_on", other) for other in texts(depends_on, "depends_on")]
        self._share = 0.0
        self._equal: Callable[[V, V], object] = operator.eq
        self._functions: dict[bool, tuple[str, object]] = {}
        self._attach(node._joined(), wait)
        node._caches.add(self)

    if TYPE_CHECKING:
        def get(self, key: K, loader: Callable[[K], V]) -> V:
            """The cached value, or else that of `loader(key)`, which the callers of one key share."""

    async def aget(self, key: K, loader: Callable[[K], Awaitable[V]]) -> V:
        """`get` for async code. If the task that runs the loader is cancelled, another caller runs its own."""
        value: V = self._hit(key)
        if value is self:
            value, = await self._read((key,), False, ASYNC).run_async(loader)
        return value

    def get_many(self, keys: Iterable[K], loader: Callable[[list[K]], Mapping[Any, V]]) -> dict[K, V]:
        """The values by key, in the order of `keys`. The loader gets the missing keys and returns a dict.

        A key that it leaves out is left out here too, and is not cached.
        """
        asked = several(keys, "keys")
        return _present(asked, self._read(asked, True, BLOCKING).run(loader))

    async def aget_many(self, keys: Iterable[K], loader: Callable[[list[K]], Awaitable[Mapping[Any, V]]]) -> dict[K, V]:
        """`get_many` for async code."""
        asked = several(keys, "keys")
        return _present(asked, await self._read(asked, True, ASYNC).run_async(loader))

    @overload
    def peek(self, key: Key) -> V | None: ...

    @overload
    def peek(self, key: Key, default: D) -> V | D: ...

    def peek(self, key: Key, default: object = None) -> object:
        """The cached value, or `default`. It never loads, and is not counted."""
        store = self._current()
        held = store.values.held.get(store.native.peek(key_text(key), _load.parent_number()))
        return held[1] if held else default

    def cached(self, function: F) -> F:
        """Decorates a plain or async function whose one argument is the key, so that it reads through this cache."""
        wrapper = _cached.wrap(self, function)
        name = f"{function.__module__}.{getattr(function, '__qualname__', function)}"
        # Lambdas share a name, so their code tells them apart.
        code = getattr(function, "__code__", None) if name.endswith("<lambda>") else None
        first, its_code = self._functions.setdefault(inspect.iscoroutinefunction(function), (name, code))
        if (first, its_code) != (name, code):
            raise UsageError(f"{name} would return the values of {first}; give it another Cache of {self._entity!r}")
        return cast(F, wrapper)

    def invalidate(self, key: Key) -> Ticket:
        """Announces an update of the key. Commit first. This node's caches have dropped it on return."""
        return self._node.announce(self._entity, "update", key)

    def verify(self, share: float, equal: Callable[[V, V], object] = operator.eq) -> None:
        """From now on this share of the hits also runs the loader, to find writes that nobody announced."""
        check_plain(equal, "equal")
        self._current().native.verify(share)
        self._share, self._equal = share, equal

    def fresh(self) -> bool:
        """Whether the node is fresh for the cache's entity and for those that it depends on."""
        return self._current().native.fresh()

    def stats(self) -> CacheStats:
        return CacheStats(*self._current().native.stats())

    def close(self) -> None:
        """Unsubscribes and drops the values. Reads still work, and store nothing."""
        store = self._current()
        self._node._caches.discard(self)
        store.native.close()
        store.numbers.drop_freed()

    def _look_up(self, key: K, loader: Callable[[K], V]) -> V:
        """The native `get` calls this for whatever is not a plain hit."""
        value: V = self._read((key,), False, BLOCKING).run(loader)[0]
        return value

    def _read(self, keys: tuple[Key, ...], many: bool, manner: int) -> Read:
        store = self._current()
        if store.session.notices.inherited:
            # It was closed before a fork. No queue here gives values back, so they last only as long as the read.
            store = Store(store.session, store.native, Values(), Numbers(store.session.native))
            manner = IMPATIENT
        elif inside_listener(self._node):
            manner = IMPATIENT
        return Read(store, keys, many, manner, self._equal)

    def _current(self) -> Store:
        self._node._joined()
        return self._store

    def _attach(self, session: Session, wait: bool) -> None:
        def make() -> _native.Cache:
            return session.native.new_cache(self._entity, self._options, wait)

        store = Store(session, interruptibly(make) if wait else make(), Values(), session.numbers)
        store.native.verify(self._share)
        self._serve(store.native, store.values.entries, key_text, _load.current.get)
        self._store = store


def _present(keys: tuple[K, ...], found: list[V]) -> dict[K, V]:
    return {key: value for key, value in zip(keys, found) if value is not ABSENT}
