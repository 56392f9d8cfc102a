"""The bytes of docs/protocol.md, for python_node.py: messages, blocks and topics."""

import struct
import unicodedata
from typing import Any

import msgpack  # type: ignore[import]

VERSION = 1
BUILT_IN = ("all", "project_schema", "project_data", "project_acl")
ACTIONS = ("create", "update", "drop", "reset")
MAX_MESSAGE_BYTES = 1 << 20
EVENT_HEADER = struct.Struct("<BBH")  # action, shared, length of the rest

# The fields of the broker's messages that the node uses. A tuple is a record, and a list is an array of them.
FIELDS: dict[str, tuple[object, ...]] = {
    "welcome": (int, int, int, str, int, int, bool),
    "rejected": (str,),
    "standby": (int,),
    "rejoin": (int, int),
    "accepted": (int, int, int),
    "refused": (int, str),
    "settled": ([(int, int, [(str, int, bool, int, str)])],),
    "subscribed": (int, [(str, int, int)], bool, str),
    "events": ([(str, int, int, str, int, bytes)],),
    "reset": (str, int, str),
    "grant": (int, int, bool, [(str, int, bool)]),
    "pulse": (),
}


def encode(*items: object) -> bytes:
    return bytes(msgpack.packb(items))


def decode(frame: bytes) -> list[Any] | None:
    """Returns `[type, run, session, position, field...]`, or None if the message is unknown or malformed."""
    if len(frame) > MAX_MESSAGE_BYTES:
        return None
    try:
        items = msgpack.unpackb(frame)
        kind = _conform(items, (str,))[0]
        return list(_conform(items, (str, int, int, int, *FIELDS[kind]))) if kind in FIELDS else None
    except ValueError:
        return None


def _conform(value: Any, shape: object) -> Any:
    """Checks a value against its shape, and cuts off the extra items that a later version may add."""
    if isinstance(shape, tuple) and isinstance(value, list) and len(value) >= len(shape):
        return [_conform(item, field) for item, field in zip(value, shape)]
    if isinstance(shape, list) and isinstance(value, list):
        return [_conform(item, shape[0]) for item in value]
    if type(value) is shape and (shape is not int or value >= 0):
        return value
    raise ValueError("a field is missing or of another type")


def topic(entity: str) -> bytes:
    return b"E" + entity.encode() + b"\0"


def check_entity(entity: str) -> None:
    if not 1 <= len(entity.encode()) <= 255 or any(unicodedata.category(letter) == "Cc" for letter in entity):
        raise ValueError(f"entity {entity!r} must be 1 to 255 bytes without control characters")


def pack_block(action: str, key: str) -> bytes:
    """A block of one event."""
    rest = key.encode()
    if action not in ACTIONS:
        raise ValueError(f"unknown action {action!r}; use create, update, drop or reset")
    if len(rest) > 8192 or b"\0" in rest:
        raise ValueError("a key must be at most 8,192 bytes without NUL")
    if action == "reset" and key:
        raise ValueError("a reset covers the whole entity, so its key must be empty")
    return EVENT_HEADER.pack(ACTIONS.index(action), 0, len(rest)) + rest


def unpack_block(block: bytes, count: int) -> list[tuple[str, str]]:
    """Returns each event's action and key, or raises ValueError."""
    events: list[tuple[str, str]] = []
    first_key = b""
    offset = 0
    while offset + EVENT_HEADER.size <= len(block):
        action, shared, length = EVENT_HEADER.unpack_from(block, offset)
        if shared > len(first_key):
            raise ValueError("a key shares more than the first key holds")
        offset += EVENT_HEADER.size + length
        key = first_key[:shared] + block[offset - length:offset]  # Joined as bytes: `shared` may split a character.
        if not events:
            first_key = key
        events.append((ACTIONS[action] if action < len(ACTIONS) else "reset", key.decode()))
    if offset != len(block) or len(events) != count:
        raise ValueError(f"the block does not hold exactly {count} events")
    return events
