"""Takes a native lookup through its steps. Sharing, expiry and eviction are all decided there."""

from __future__ import annotations

import contextlib
import inspect
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from . import _native
from ._arguments import Key, key_text
from ._errors import InvalidType, UsageError, log
from ._load import Load, current, parent_number
from ._session import Session
from ._values import Numbers, Values

ASYNC, BLOCKING, IMPATIENT = 0, 1, 2
_DONE, _LOAD, _WAIT = 0, 1, 2
ABSENT: Any = object()
# The first caller would use these up, and leave nothing for the others.
_READ_ONCE = (GeneratorType, AsyncGeneratorType, CoroutineType, map, filter, zip)


@dataclass(frozen=True)
class Store:
    """A Cache's parts in one process."""

    session: Session
    native: _native.Cache
    values: Values
    numbers: Numbers


class Read:
    """One read, of one key or `many`. It gives a value or ABSENT for each key."""

    __slots__ = ("_store", "_keys", "_texts", "_many", "_equal", "_lookup", "_wanted", "_loads", "_token")

    def __init__(self, store: Store, keys: tuple[Key, ...], many: bool, manner: int,
                 equal: Callable[[Any, Any], object]) -> None:
        self._store, self._keys, self._many, self._equal = store, keys, many, equal
        self._texts = tuple(map(key_text, keys))
        self._lookup = store.native.lookup(self._texts, many, manner, parent_number())

    # Only an Exception is shared. A cancellation or Ctrl-C is this caller's own, and abandons the load.

    def run(self, loader: Callable[[Any], Any]) -> list[Any]:
        try:
            while (step := self._lookup.step()) != _DONE:
                if step == _WAIT:
                    self._store.session.notices.wait(self._lookup.on_ready)
                    continue
                try:
                    result = loader(self._begin_load())
                    if inspect.iscoroutine(result):
                        result.close()
                        raise InvalidType("the loader is async; read with aget or aget_many")
                    self._complete(result)
                except Exception as error:
                    self._fail(error)
                    raise
                finally:
                    self._leave_load()
            return self._results()
        finally:
            self._end()

    async def run_async(self, loader: Callable[[Any], Any]) -> list[Any]:
        try:
            while (step := self._lookup.step()) != _DONE:
                if step == _WAIT:
                    await self._store.session.notices.wait_async(self._lookup.on_ready)
                    continue
                try:
                    result = loader(self._begin_load())
                    self._complete(await result if inspect.isawaitable(result) else result)
                except Exception as error:
                    self._fail(error)
                    raise
                finally:
                    self._leave_load()
            return self._results()
        finally:
            self._end()

    def _begin_load(self) -> Key | list[Key]:
        """Returns the loader's argument, with the keys as the caller gave them."""
        self._token = None
        number, self._wanted = self._lookup.wanted()
        self._loads = {self._texts[index]: load for index, load, _ in self._wanted}
        self._token = current.set(Load(number, self._loads))
        return [self._keys[index] for index, _, _ in self._wanted] if self._many else self._keys[0]

    def _leave_load(self) -> None:
        if self._token:
            # The garbage collector closes a forgotten coroutine in another context.
            with contextlib.suppress(ValueError):
                current.reset(self._token)

    def _by_text(self, result: object) -> dict[str, Any]:
        if not isinstance(result, Mapping):
            raise InvalidType(f"a batch loader must return a dict from keys to values, not {type(result).__name__}")
        loaded = {key_text(key): value for key, value in result.items()}
        if strangers := loaded.keys() - self._loads.keys():
            raise UsageError(f"the batch loader returned the key {min(strangers)!r}, which it was not given")
        return loaded

    def _complete(self, result: object) -> None:
        loaded = self._by_text(result) if self._many else {self._texts[0]: result}
        for value in loaded.values():
            if isinstance(value, _READ_ONCE):
                raise InvalidType(f"a value cannot be of the type {type(value).__name__}, which can be read only once; "
                                  "return what it gives, such as a list")
        for index, load, cached in self._wanted:
            if (text := self._texts[index]) in loaded:
                differs = cached != 0 and self._differs(cached, loaded[text], load)
                put = partial(self._lookup.put, index, differs)
                self._store.numbers.lend(self._store.values, text, loaded[text], put)
        self._lookup.complete()

    def _differs(self, cached: int, value: object, load: int) -> bool:
        try:
            return not self._equal(self._store.values.held[cached][1], value)
        except Exception as error:
            log(logging.WARNING, "usage", "verify cannot compare two values; give it a function that can", error)
            _native.load_dont_store(load)
            return False

    def _fail(self, error: Exception) -> None:
        self._store.numbers.lend(self._store.values, None, error, self._lookup.fail)

    def _results(self) -> list[Any]:
        values = self._store.values
        error, entries = self._lookup.result()
        if error:
            raise values.held[error][1]
        return [values.keep(*entry) if entry[0] else ABSENT for entry in entries]

    def _end(self) -> None:
        self._lookup.free()
        self._store.numbers.drop_freed()
