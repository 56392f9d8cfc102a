"""Turns what callers pass into what the native module takes."""

import inspect
import math
import threading
from collections.abc import Iterable
from datetime import timedelta
from typing import TypeVar
from uuid import UUID

from ._errors import InvalidInput, InvalidType

Key = str | int | UUID
Seconds = float | timedelta
Options = list[tuple[str, str | float]]
T = TypeVar("T")


def key_text(key: Key) -> str:
    """The text that PostgreSQL prints for it. A subclass, such as an enum, counts as its plain value."""
    if isinstance(key, str):
        return str.__str__(key)
    if isinstance(key, int) and not isinstance(key, bool):
        return int.__repr__(key)
    if isinstance(key, UUID):
        return UUID.__str__(key)
    raise InvalidType(f"a key must be a str, an int or a UUID, not {type(key).__name__}")


def several(items: Iterable[T], what: str) -> tuple[T, ...]:
    if isinstance(items, (str, bytes, int, UUID)):
        raise InvalidType(f"{what} must be a list, not one {type(items).__name__}")
    return tuple(items)


def texts(items: Iterable[str], what: str) -> tuple[str, ...]:
    given = several(items, what)
    for item in given:
        if not isinstance(item, str):
            raise InvalidType(f"each of {what} must be a str, not {type(item).__name__}")
    return given


def check_callable(function: object, what: str) -> None:
    if not callable(function):
        raise InvalidType(f"{what} must be a function, not {type(function).__name__}")


def check_plain(function: object, what: str) -> None:
    """For a callback whose result nothing awaits."""
    check_callable(function, what)
    if inspect.iscoroutinefunction(function):
        raise InvalidType(f"{what} must be a plain function, not an async one, which would never run")


def seconds(time: Seconds, what: str) -> float:
    if isinstance(time, timedelta):
        return time.total_seconds()
    if isinstance(time, bool) or not isinstance(time, (int, float)):
        raise InvalidType(f"{what} must be a number of seconds or a timedelta, not {type(time).__name__}")
    if math.isnan(time):
        raise InvalidInput(f"{what} is not a number")
    return time


def timeout_seconds(timeout: Seconds | None) -> float | None:
    """None never ends, and one that has passed is 0."""
    limit = math.inf if timeout is None else seconds(timeout, "timeout")
    return None if limit >= threading.TIMEOUT_MAX else max(limit, 0)


def timeout_ms(timeout: Seconds | None) -> int:
    limit = timeout_seconds(timeout)
    return -1 if limit is None else math.ceil(limit * 1000)


def values(**given: str | float | None) -> Options:
    """Options under their native names. None leaves the default."""
    for name, value in given.items():
        if not isinstance(value, (str, int, float, type(None))):
            raise InvalidType(f"{name} cannot be a {type(value).__name__}")
    return [(name, value) for name, value in given.items() if value is not None]


def times(**given: Seconds | None) -> Options:
    """The same for times. They are rounded up, because 0 would turn one off."""
    options: Options = []
    for name, time in given.items():
        if time is not None:
            length = seconds(time, name)
            if not 0 <= length < math.inf:
                raise InvalidInput(f"{name} is {length} seconds; it must be finite and not negative")
            options.append((f"{name}_ms", math.ceil(length * 1000)))
    return options
