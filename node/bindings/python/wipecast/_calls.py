"""Knows whether the caller is inside a listener, where a wait might be a wait for itself."""

import threading
from contextvars import ContextVar

from ._errors import UsageError


class Call:
    """One run of a listener."""

    def __init__(self, node: object) -> None:
        self.node = node
        # None while a coroutine runs. Work that a plain listener posts to a loop inherits its context, but not this.
        self.thread: int | None = threading.get_ident()
        self.ended = threading.Event()


current_call: ContextVar[Call | None] = ContextVar("wipecast.call", default=None)


def inside_listener(node: object) -> bool:
    call = current_call.get()
    return (call is not None and call.node is node and not call.ended.is_set()
            and call.thread in (None, threading.get_ident()))


def refuse_inside_listener(node: object, what: str) -> None:
    if inside_listener(node):
        raise UsageError(f"a listener cannot wait for {what}, which may be waiting for that listener")
