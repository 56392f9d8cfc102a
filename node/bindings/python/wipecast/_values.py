"""The Python objects for which the native caches hold numbers."""

import itertools
import weakref
from collections.abc import Callable
from typing import Any

from . import _native
from ._errors import Error


class Values:
    """One cache's. It takes no lock: a race can only lose a key's entry, which the next lookup brings back."""

    def __init__(self) -> None:
        self.entries: dict[str, _native.Entry] = {}  # What the hit path reads.
        self.held: dict[int, tuple[str | None, Any]] = {}  # The key and its value, or None and a load's error.

    def keep(self, number: int, slot: int, generation: int) -> Any:
        """The value that a lookup found. The lookup must still live, so that the number cannot be freed meanwhile."""
        key, value = self.held[number]
        if generation and key is not None:
            self.entries[key] = _native.Entry(value, slot, generation, number)
        return value

    def drop(self, number: int) -> None:
        key, _ = self.held.pop(number)
        if key is not None and (entry := self.entries.get(key)) and entry.number() == number:
            self.entries.pop(key, None)


class Numbers:
    """One node's. It holds the values weakly, or one that refers to its cache would keep that alive for ever."""

    def __init__(self, node: _native.Node) -> None:
        self._node = node
        self._next = itertools.count(1)
        self._owners: dict[int, weakref.ref[Values]] = {}

    def lend(self, owner: Values, key: str | None, value: object, give: Callable[[int], None]) -> None:
        number = next(self._next)
        owner.held[number] = key, value
        self._owners[number] = weakref.ref(owner)
        try:
            give(number)
        except Error:
            del owner.held[number], self._owners[number]
            raise

    def drop_freed(self) -> None:
        while numbers := self._node.take_freed():
            for number in numbers:
                if owner := self._owners.pop(number)():
                    owner.drop(number)
