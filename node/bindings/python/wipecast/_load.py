from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

from . import _native
from ._arguments import Key, key_text
from ._errors import InvalidInput, UsageError


class Load:
    """A loader's say in how its value is cached. Once the load has ended, what is said to it is ignored."""

    __slots__ = ("_number", "_keys")

    def __init__(self, number: int, keys: Mapping[str, int]) -> None:
        self._number, self._keys = number, keys

    def depends_on(self, entity: str, key: Key) -> None:
        """Any event for this pair evicts the entry. The entity is the cache's own, or one of its `depends_on`."""
        _native.load_depends_on(self._number, entity, key_text(key))

    def dont_store(self) -> None:
        """The value goes to the callers and is not cached. Nor is that of a load which this one is nested in."""
        _native.load_dont_store(self._number)

    def bytes(self, count: int) -> None:
        """How much memory the value holds, for `max_bytes`."""
        if count < 0:
            raise InvalidInput(f"a value cannot hold {count} bytes")
        _native.load_bytes(self._number, count)

    def of(self, key: Key) -> Load:
        """In a batch, the load of this key alone."""
        if (text := key_text(key)) not in self._keys:
            raise UsageError(f"{key!r} is not among the keys that are being loaded")
        return Load(self._keys[text], self._keys)

    @contextlib.contextmanager
    def as_current(self) -> Iterator[None]:
        """Reads within the `with` block are nested in this load, on whichever thread it runs."""
        token = current.set(self)
        try:
            yield
        finally:
            current.reset(token)


current: ContextVar[Load | None] = ContextVar("wipecast.load", default=None)


def parent_number() -> int:
    load = current.get()
    return load._number if load else 0


def current_load() -> Load:
    """The load whose loader is running in this thread or task."""
    if load := current.get():
        return load
    raise UsageError("no loader is running in this context; to another thread, pass the Load itself")
