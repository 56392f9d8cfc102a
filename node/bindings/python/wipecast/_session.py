"""A Broadcaster's native node and threads in one process. A forked child makes its own."""

import itertools
import logging
import weakref
from collections.abc import Callable
from functools import partial

from . import _native
from ._arguments import Options
from ._errors import log
from ._notices import Kind, Notice, Notices
from ._threads import Worker
from ._values import Numbers

_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)


class Session:
    """Its threads keep it alive until it closes, so it refers to its Broadcaster only weakly."""

    def __init__(self, options: Options, report: Callable[[Notice], None]) -> None:
        self.native = _native.new_node(options)
        self.numbers = Numbers(self.native)
        self.callbacks = Worker("callbacks")
        self.listener_tags = itertools.count(1)
        self.listeners: dict[int, Callable[[Notice], None]] = {}
        self.calls = Worker("listeners")
        self._report = weakref.WeakMethod(report)
        self.notices = Notices(self.native, self._route)
        self.notices.serve()

    def _route(self, notice: Notice) -> None:
        if notice.kind in (Kind.EVENT, Kind.RESET):
            self.calls.submit(partial(self._call, notice))
        elif notice.kind == Kind.FREED:
            self.callbacks.submit(self.numbers.drop_freed)
        elif notice.kind == Kind.DIAGNOSTIC:
            self.callbacks.submit(partial(log, _LEVELS[notice.level], notice.code, notice.message))
        elif notice.kind in (Kind.FRESHNESS, Kind.FAILURE):
            self.callbacks.submit(partial(self._tell, notice))
        elif notice.kind == Kind.CLOSED:
            self.calls.retire()
            self.callbacks.retire()

    def _call(self, notice: Notice) -> None:
        if listener := self.listeners.get(notice.tag):
            listener(notice)
        else:
            self.native.end_call(notice.call)

    def _tell(self, notice: Notice) -> None:
        if report := self._report():
            report(notice)
