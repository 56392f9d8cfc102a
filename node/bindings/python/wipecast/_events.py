"""What listeners and a node's callbacks are given."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["create", "update", "drop"]
ACTIONS: tuple[Action, ...] = ("create", "update", "drop")


@dataclass(frozen=True)
class Event:
    """Drop your copy of this key. `origin` names the node that announced it, which is this one if `own`."""

    entity: str
    action: Action
    key: str
    sequence: int
    origin: str
    own: bool


@dataclass(frozen=True)
class Reset:
    """Drop everything of this entity, or of every entity if it is "all"."""

    entity: str
    reason: str


@dataclass(frozen=True)
class Freshness:
    """Whether the node is fresh for everything that it subscribes to, and if not, why."""

    fresh: bool
    reason: str


@dataclass(frozen=True)
class Failure:
    """`node` used up its attempts at one of this node's events. It is empty if the broker refused the event."""

    node: str
    entity: str
    key: str
    attempts: int
    reason: str
