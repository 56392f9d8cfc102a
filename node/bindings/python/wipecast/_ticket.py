from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._arguments import Seconds, check_plain, timeout_ms, timeout_seconds
from ._calls import refuse_inside_listener
from ._session import Session

State = Literal["queued", "accepted", "settled", "refused", "closed"]
Outcome = Literal["reset", "fenced"]
_STATES: tuple[State, ...] = ("queued", "accepted", "settled", "refused", "closed")
_FINAL = _STATES[2:]
_OUTCOMES: tuple[Outcome, ...] = ("reset", "fenced")


@dataclass(frozen=True)
class Straggler:
    """A node that did not apply the event, but dropped everything of the entity or stopped being fresh instead.

    One that is `absent` is durable and has not finished, so the cache behind it may still serve the old value.
    """

    node: str
    node_id: int
    outcome: Outcome
    reason: str
    absent: bool = False


@dataclass(frozen=True)
class Receipt:
    """What has become of one announcement. `applied` and `stragglers` are known only if it is `detailed`."""

    state: State
    accepted: bool
    detailed: bool
    code: str
    reason: str
    applied: int
    stragglers: tuple[Straggler, ...]

    @property
    def settled(self) -> bool:
        """No cache in the cluster returns an older value any more, except behind an absent straggler."""
        return self.state == "settled"


def _receipt_of(fields: _native._Receipt) -> Receipt:
    state, accepted, detailed, code, reason, applied, stragglers = fields
    return Receipt(_STATES[state], bool(accepted), bool(detailed), code, reason, applied,
                   tuple(Straggler(node, number, _OUTCOMES[outcome], why, bool(absent))
                         for node, number, outcome, why, absent in stragglers))


class Ticket:
    """Follows one announcement. `await` it for the final receipt. Dropping it cancels nothing."""

    __slots__ = ("_node", "_session", "_native")

    def __init__(self, node: object, session: Session, native: _native.Ticket) -> None:
        self._node, self._session, self._native = node, session, native

    def receipt(self) -> Receipt:
        """The receipt as it stands, without waiting."""
        return _receipt_of(self._native.wait(0, False))

    def wait(self, timeout: Seconds | None = None) -> Receipt:
        """The receipt once it is final, or as it stands after `timeout`. You may wait again."""
        refuse_inside_listener(self._node, "a receipt")
        if sys.is_finalizing():  # Python's other threads have stopped.
            return _receipt_of(self._native.wait(timeout_ms(timeout), False))
        limit = timeout_seconds(timeout)
        if (receipt := self.receipt()).state in _FINAL or limit == 0:
            return receipt
        self._session.notices.wait(self._native.on_done, limit)
        return self.receipt()

    def wait_accepted(self, timeout: Seconds | None = None) -> Receipt:
        """The same, but only until the broker has accepted the event. A listener may call this."""
        limit = timeout_seconds(timeout)
        deadline = math.inf if limit is None else time.monotonic() + limit
        # No notice tells of acceptance, so this waits in slices, between which signals and greenlets have their turn.
        while True:
            left = deadline - time.monotonic()
            receipt = _receipt_of(self._native.wait(timeout_ms(min(left, 0.005)), True))
            if receipt.state != "queued" or left <= 0:
                return receipt
            time.sleep(0.001)

    def on_done(self, callback: Callable[[Receipt], object]) -> None:
        """Calls back once with the final receipt: here if it is final already, and else on a thread of the node."""
        check_plain(callback, "callback")
        if (receipt := self.receipt()).state in _FINAL:
            callback(receipt)
            return
        later = self._session.callbacks.submit
        self._session.notices.expect(self._native.on_done, lambda _: later(lambda: callback(self.receipt())))

    def __await__(self) -> Generator[Any, None, Receipt]:
        refuse_inside_listener(self._node, "a receipt")
        if self.receipt().state not in _FINAL:
            yield from self._session.notices.wait_async(self._native.on_done).__await__()
        return self.receipt()
