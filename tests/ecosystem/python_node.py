#!/usr/bin/python3
"""A second implementation of the protocol, on pyzmq and msgpack. It prints its events and freshness as JSON lines.

    python_node.py tcp://127.0.0.1:7570 price --announce price update tea

Given several brokers, with commas between, it follows their leader. It has one thread, no keys, and a fixed set of
entities. docs/protocol.md explains each message.
"""

import argparse
import json
import secrets
import signal
import socket
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import zmq

import python_wire as wire

REPEAT_AFTER = 0.1
MAX_UNSETTLED = 65_536
CHUNKS_PER_MESSAGE = 64  # Under 1 MiB with the longest keys.


def now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def random_id() -> int:
    return 1 + secrets.randbits(63)


@dataclass(frozen=True)
class Event:
    entity: str
    action: str
    key: str
    sequence: int
    origin: str


@dataclass
class Receipt:
    state: str = "queued"  # Then "accepted" and "settled", or "refused".
    reason: str = ""
    applied: int | None = None  # Unknown if the node had to settle it by the clock.
    stragglers: list[str] = field(default_factory=list)


@dataclass
class Grant:
    until: float
    heads: dict[str, float] = field(default_factory=dict)  # A withheld entity has a head that nobody reaches.
    parts: set[int] = field(default_factory=set)
    part_count: int | None = None

    def covers(self, entity: str, applied: int) -> bool:
        return len(self.parts) == self.part_count and applied >= self.heads.get(entity, 0) and now() < self.until


class Node:
    """Does its work, and calls the listeners, only inside `poll`. Use it from one thread.

    `on_reset(entity, reason)` must drop everything of the entity. The listeners also hear the built-in entities, and
    should drop all that they hold for those. An exception from a listener leaves `poll` and moves no cursor, so the
    broker sends the event again, or a reset.
    """

    def __init__(self, brokers: str, name: str, entities: Iterable[str], on_event: Callable[[Event], None],
                 on_reset: Callable[[str, str], None]) -> None:
        self._entities = list(dict.fromkeys([*wire.BUILT_IN, *entities]))
        for entity in self._entities:
            wire.check_entity(entity)
        if len(self._entities) > 1024 or len(name.encode()) > 255:
            raise ValueError("this node takes at most 1,020 entities, and a name of at most 255 bytes")
        self._brokers = deque(address.strip() for address in brokers.split(","))  # We dial the first.
        self._name, self._on_event, self._on_reset = name, on_event, on_reset
        self._id, self._secret = random_id(), random_id()
        self._attempt = self._history = self._run = self._position = self._beat = self._last_chunk = 0
        self._lease = 1.0  # Until a welcome tells.
        self._applied: dict[str, int] = {}  # Listeners run on arrival, so this is also `received`.
        self._grants: dict[int, Grant] = {}  # By beat.
        self._outbox: dict[int, tuple[str, bytes, Receipt]] = {}  # By chunk id, as is the next.
        self._unsettled: dict[int, tuple[float, Receipt]] = {}
        self._context = zmq.Context()
        self._heard: dict[zmq.Socket[bytes], float] = {}
        for address in self._brokers:  # So that a bad one is refused now, and not at a failover.
            try:
                self._connect(zmq.DEALER, address)
            except zmq.ZMQError as error:
                raise ValueError(f"cannot dial {address!r}: {error.strerror}") from error
        self._dial()

    def fresh(self, entity: str) -> bool:
        """Whether a copy of this entity may be served. Ask before each read: it lapses by the clock."""
        return all(name in self._applied and any(g.covers(name, self._applied[name]) for g in self._grants.values())
                   for name in (entity, *wire.BUILT_IN))

    def announce(self, entity: str, action: str, key: str) -> Receipt:
        """Queues an event. The receipt changes as `poll` learns its outcome."""
        wire.check_entity(entity)
        block = wire.pack_block(action, key)
        if len(self._outbox) + len(self._unsettled) >= MAX_UNSETTLED:
            raise BufferError(f"{MAX_UNSETTLED} announcements are unsettled; poll before announcing more")
        receipt = Receipt()
        self._last_chunk += 1
        self._outbox[self._last_chunk] = (entity, block, receipt)
        self._repeat_at = 0.0
        return receipt

    def poll(self) -> None:
        """Waits briefly for a message, and does what is due. Call it many times a lease."""
        poller = zmq.Poller()
        for channel in self._heard:
            poller.register(channel, zmq.POLLIN)
        for channel, _ in poller.poll(int(1000 * max(0.0, min(self._repeat_at, self._beat_at) - now())) + 1):
            if not channel.closed:
                self._receive(channel)
        self._keep_time()

    def close(self) -> None:
        """Announcements whose receipts still say "queued" may never be delivered."""
        self._grants.clear()
        self._send("goodbye")
        self._control.close(linger=200)
        self._context.destroy()

    def _connect(self, kind: int, address: str) -> "zmq.Socket[bytes]":
        channel = self._context.socket(kind)
        channel.setsockopt(zmq.LINGER, 0)
        channel.setsockopt(zmq.IPV6, "[" in address)
        if kind == zmq.SUB:
            channel.setsockopt(zmq.SNDHWM, 0)
        else:
            channel.setsockopt(zmq.IMMEDIATE, 1)
        channel.connect(address)
        self._heard[channel] = now()
        return channel

    def _dial(self) -> None:
        while self._heard:
            self._heard.popitem()[0].close()
        self._control = self._connect(zmq.DEALER, self._brokers[0])
        self._attempt += 1
        self._session = self._ack_number = 0
        self._probe = b"\xff%x\0" % random_id()
        self._asked_at: float | None = None
        self._confirmed = self._stands_by = False
        self._repeat_at = self._beat_at = 0.0

    def _send(self, kind: str, *fields: object) -> None:
        try:
            self._control.send(wire.encode(kind, self._run, self._session, self._secret, *fields), zmq.DONTWAIT)
        except zmq.Again:
            pass  # The same as a loss on the way, which every message must survive.

    def _keep_time(self) -> None:
        if now() - min(self._heard.values()) > self._lease or (self._stands_by and now() >= self._repeat_at):
            self._brokers.rotate(-1)
            self._dial()
        if now() >= self._repeat_at:
            self._repeat_at = now() + REPEAT_AFTER
            self._send_requests()
        if now() >= self._beat_at:
            self._beat_at = now() + self._lease / 3
            self._grants = {beat: grant for beat, grant in self._grants.items() if now() < grant.until}
            self._beat += 1
            if self._confirmed:  # An earlier heartbeat's grant would list nothing, yet cover nothing.
                self._grants[self._beat] = Grant(now() + 0.98 * self._lease)
            if self._session:
                self._send("heartbeat", self._beat)
        for chunk in [chunk for chunk, (deadline, _) in self._unsettled.items() if now() >= deadline]:
            self._unsettled.pop(chunk)[1].state = "settled"

    def _send_requests(self) -> None:
        if not self._session:
            self._send("hello", wire.VERSION, wire.VERSION, self._attempt, self._id, self._name, socket.gethostname(),
                       False, self._history, self._run, self._position)
            return
        if self._asked_at is None:
            self._events.setsockopt(zmq.UNSUBSCRIBE, self._probe)  # Or the broker would not see it again.
            self._events.setsockopt(zmq.SUBSCRIBE, self._probe)
        elif not self._confirmed:
            wanted = [(name, name in self._applied, *[self._applied.get(name, 0)] * 2) for name in self._entities]
            self._send("subscribe", 1, [], wanted, True, False, 0, "")
        if self._outbox:
            oldest = islice(self._outbox.items(), CHUNKS_PER_MESSAGE)
            chunks = [(chunk, entity, 1, block) for chunk, (entity, block, _) in oldest]
            self._send("announce", chunks[0][0], chunks)

    def _receive(self, channel: "zmq.Socket[bytes]") -> None:
        frame = channel.recv()
        on_control = channel is self._control
        if not on_control:
            if frame == self._probe and self._asked_at is None:
                self._events.setsockopt(zmq.UNSUBSCRIBE, self._probe)
                self._asked_at, self._repeat_at = now(), 0.0
            frame = frame.partition(b"\0")[2]
        if (message := wire.decode(frame)) is None:
            return
        kind, run, session, position, *fields = message
        if not self._session:
            if kind == "rejected":
                raise ConnectionRefusedError(f"the broker rejected this node: {fields[0]!r}")
            if kind == "standby" and fields == [self._attempt]:
                self._stands_by = True
            if kind == "welcome" and fields[:2] == [wire.VERSION, self._attempt]:
                self._on_welcome(run, session, position, *fields[2:])
        elif kind == "rejoin" and fields == [self._run, self._session]:
            self._dial()
        elif run == self._run and session == (self._session if on_control else 0):
            self._heard[channel] = now()
            self._position = max(self._position, position)
            self._route(kind, fields)

    def _route(self, kind: str, fields: list[Any]) -> None:
        match kind:
            case "subscribed" if fields[0] == 1 and not self._confirmed and self._asked_at is not None:
                self._on_subscribed(self._asked_at, fields[1], fields[3])
            case "events" if self._confirmed:
                for entity, first, count, origin, _, block in fields[0]:
                    self._on_batch(entity, first, count, origin, block)
            case "reset" if self._confirmed and fields[0] in self._applied:
                self._reset_through(*fields)
                self._ack([fields[0]])
            case "grant":
                self._on_grant(*fields)
            case "accepted":
                self._on_accepted(fields[0], fields[1])
            case "refused" if fields[0] in self._outbox:
                receipt = self._outbox.pop(fields[0])[2]
                receipt.state, receipt.reason = "refused", fields[1]
            case "settled":
                for chunk, applied, stragglers in fields[0]:
                    self._on_settled(chunk, applied, [straggler[0] for straggler in stragglers])

    def _on_welcome(self, run: int, session: int, position: int, history: int, address: str, lease: int,
                    *_: object) -> None:
        self._stands_by = False
        if history != self._history:
            self._applied.clear()
            self._grants.clear()
        same_past = (history, run) == (self._history, self._run)
        self._position = max(self._position, position) if same_past else position
        self._history, self._run, self._session, self._lease = history, run, session, lease / 1000
        host, _colon, port = address.rpartition(":")
        if host in ("tcp://*", "tcp://0.0.0.0", "tcp://[::]"):
            address = f"{self._brokers[0].rpartition(':')[0]}:{port}"
        self._events = self._connect(zmq.SUB, address)
        for topic in (b"P\0", *map(wire.topic, self._entities)):
            self._events.setsockopt(zmq.SUBSCRIBE, topic)
        self._heard[self._control] = now()
        self._repeat_at = self._beat_at = 0.0

    def _on_subscribed(self, asked_at: float, confirmed: list[tuple[str, int, int]], refusal: str) -> None:
        if {entity for entity, _, _ in confirmed} != set(self._entities):
            raise ConnectionRefusedError(f"the broker refused an entity: {refusal!r}")
        # Only now that `start` is fixed: a copy loaded after an earlier reset could miss an event before it.
        for entity, start, _ in confirmed:
            self._reset_through(entity, start, "delivery begins anew")
        self._beat += 1
        self._grants[self._beat] = Grant(asked_at + 0.98 * self._lease, {e: head for e, _, head in confirmed}, {0}, 1)
        self._confirmed = True
        self._ack(self._entities)

    def _reset_through(self, entity: str, through: int, reason: str) -> None:
        if entity not in self._applied or through > self._applied[entity]:
            self._on_reset(entity, reason)
            self._applied[entity] = through

    def _on_batch(self, entity: str, first: int, count: int, origin: str, block: bytes) -> None:
        if entity not in self._applied:
            return
        if first > self._applied[entity] + 1:
            self._ack([entity], missing_through=first + count - 1)
            return
        try:
            events = wire.unpack_block(block, count)
        except ValueError:
            return
        for sequence, (action, key) in enumerate(events, first):
            if action == "reset":
                self._reset_through(entity, sequence, f"announced by {origin}")
            elif sequence > self._applied[entity]:
                self._on_event(Event(entity, action, key, sequence, origin))
                self._applied[entity] = sequence
        self._ack([entity])

    def _ack(self, entities: list[str], missing_through: int = 0) -> None:
        self._ack_number += 1
        self._send("ack", self._ack_number,
                   [(e, self._applied[e], self._applied[e], missing_through, False, 0, "") for e in entities])

    def _on_grant(self, beat: int, part: int, last: bool, listed: list[tuple[str, int, bool]]) -> None:
        if grant := self._grants.get(beat):
            grant.heads.update({entity: float("inf") if withheld else head for entity, head, withheld in listed})
            grant.parts.add(part)
            if last:
                grant.part_count = part + 1
        if behind := [entity for entity, _, _ in listed if self._confirmed and entity in self._applied]:
            self._ack(behind)

    def _on_accepted(self, through: int, settles_within: int) -> None:
        deadline = now() + 1.25 * settles_within / 1000  # Allows for drift, and lets the broker's receipt come first.
        for chunk in [chunk for chunk in islice(self._outbox, CHUNKS_PER_MESSAGE) if chunk <= through]:
            receipt = self._outbox.pop(chunk)[2]
            receipt.state = "accepted"
            self._unsettled[chunk] = (deadline, receipt)
            self._repeat_at = 0.0

    def _on_settled(self, chunk: int, applied: int, stragglers: list[str]) -> None:
        if entry := self._unsettled.pop(chunk, None) or self._outbox.pop(chunk, None):
            receipt = entry[-1]
            receipt.state, receipt.applied, receipt.stragglers = "settled", applied, stragglers


def say(kind: str, **fields: object) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


def serve(node: Node, entities: list[str], receipts: list[Receipt]) -> None:
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    was_fresh = False
    while not stop_signals & signal.sigpending():
        node.poll()
        if (fresh := all(map(node.fresh, entities))) != was_fresh:
            say("fresh", fresh=fresh)
            was_fresh = fresh
        while receipts and receipts[0].state in ("settled", "refused"):
            say("receipt", **asdict(receipts.pop(0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("brokers")
    parser.add_argument("entities", nargs="+", metavar="entity")
    parser.add_argument("--name", default="python-node")
    parser.add_argument("--announce", nargs=3, action="append", default=[], metavar=("ENTITY", "ACTION", "KEY"))
    options = parser.parse_args()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})  # serve() looks for them between polls.
    try:
        node = Node(options.brokers, options.name, options.entities, lambda event: say("event", **asdict(event)),
                    lambda entity, reason: say("reset", entity=entity, reason=reason))
        receipts = [node.announce(*event) for event in options.announce]
    except ValueError as error:
        parser.error(str(error))
    try:
        serve(node, options.entities, receipts)
    except ConnectionRefusedError as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    finally:
        node.close()


if __name__ == "__main__":
    main()
