"""Announces a connection's writes once they are committed."""

import logging
import time
import weakref
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.db import connections

from .. import InvalidInput, Ticket
from .._calls import inside_listener
from .._errors import log
from . import _settings

# For each connection, its writes as an entity and a key, or None for every key. Those that are rolled back stay until
# the next commit, and then evict needlessly, which does no harm.
_unannounced: weakref.WeakKeyDictionary[Any, set[tuple[str, str | None]]] = weakref.WeakKeyDictionary()
# The ticket of a wait in vain. Until its receipt is final nobody waits, so a lost broker does not slow every save.
_overdue: Ticket | None = None


def in_transaction(connection: Any) -> bool:
    return bool(connection.in_atomic_block or (connection.connection is not None and not connection.autocommit))


def announce_on_commit(using: str, entity: str, keys: list[str | None]) -> None:
    connection = connections[using]
    if not connection.settings_dict["AUTOCOMMIT"]:
        # Django runs on_commit callbacks only once autocommit is on again, which here is never.
        raise ImproperlyConfigured(f"the database {using!r} has AUTOCOMMIT off, so no write to it would be announced")
    _unannounced.setdefault(connection, set()).update((entity, key) for key in keys)
    connection.on_commit(lambda: announce_committed(connection))


def announce_committed(connection: Any) -> None:
    """The first call after a commit announces all of it, so a transaction waits for the cluster once."""
    if connection not in _unannounced or in_transaction(connection):
        return
    node = _settings.node()
    tickets = []
    for entity, key in _unannounced.pop(connection):
        try:
            tickets.append(node.announce_reset(entity) if key is None else node.announce(entity, "update", key))
        except InvalidInput as error:
            # Reads refuse this row too, so no cache has it. The other rows must still be announced.
            log(logging.WARNING, error.code, f"a row of {entity!r} cannot be cached, and is not announced: {error}")
    if not inside_listener(node):
        _await_receipts(tickets)


def _await_receipts(tickets: list[Ticket]) -> None:
    global _overdue
    wait = _settings.read().wait
    if wait == 0 or (_overdue and _overdue.receipt().state in ("queued", "accepted")):
        return
    began = time.monotonic()
    for ticket in tickets:
        receipt = ticket.wait(None if wait is None else began + wait - time.monotonic())
        if not receipt.settled:
            _overdue = ticket
            log(logging.WARNING, "timed_out" if receipt.code == "none" else receipt.code,
                f"other nodes may still serve a row that was written: its event is {receipt.state}. {receipt.reason}")
            return
