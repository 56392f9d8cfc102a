"""Follows the process through a fork, and through the end of one that multiprocessing started."""

from __future__ import annotations

import os
import sys
import threading
import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._broadcaster import Broadcaster

_CLOSER = "wipecast-exit"
_nodes: weakref.WeakSet[Broadcaster] = weakref.WeakSet()
_watched_process = 0


def follow(node: Broadcaster) -> None:
    global _watched_process
    _nodes.add(node)
    if _watched_process != os.getpid() and (util := sys.modules.get("multiprocessing.util")):
        _watched_process = os.getpid()
        _add_finalizer()
        # A child forgets its finalizers just before it runs its target, which may be yet to come.
        util.register_after_fork(_add_finalizer, lambda add: add())


def _add_finalizer() -> None:
    sys.modules["multiprocessing.util"].Finalize(None, _before_exit, exitpriority=-100)


def _before_exit() -> None:
    """multiprocessing ends a child with os._exit, which sends nothing. But first it waits for the child's threads."""
    if not sys.modules["multiprocessing"].parent_process():
        return
    if not threading.main_thread().is_alive():  # Newer Pythons run finalizers after that wait, and older ones before.
        _close_last()
    elif not any(thread.name == _CLOSER for thread in threading.enumerate()):
        threading.Thread(target=_close_last, name=_CLOSER, daemon=False).start()


def _close_last() -> None:
    ours = (threading.current_thread(), threading.main_thread())
    while others := [t for t in threading.enumerate() if t.is_alive() and not t.daemon and t not in ours]:
        others[0].join()
    for node in list(_nodes):
        node.close()


def _after_fork() -> None:
    for node in list(_nodes):
        node._forked()


os.register_at_fork(after_in_child=_after_fork)
