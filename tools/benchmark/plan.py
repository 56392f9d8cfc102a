"""The contestants, and the trials that make up one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmark.servers import DATABASE

CLUSTER_SIZES = (1, 8, 64)
WRITERS = 16
# The sizes that many writers are tried at, each with the writes a second of its open loop.
OPEN_RATES = {8: 1000, 64: 200}


@dataclass(frozen=True)
class Contestant:
    name: str
    server: str
    bus: str
    # How many events the sender may be ahead of the slowest node, at each of CLUSTER_SIZES.
    windows: tuple[int, int, int]
    flags: tuple[str, ...] = ()
    settings: Mapping[str, int] = field(default_factory=dict)
    burst: str = "rate"


# A peer's windows are its best in `tools/bench --sweep`, as far as noise lets one tell.
WIPECAST = Contestant("Wipecast", "wipecast", "wipecast", (524288, 524288, 524288), ("--store", "memory"))
SCRAMBLED = replace(WIPECAST, name="Wipecast, no common prefix", settings={"scrambled": 1})
CACHED = replace(WIPECAST, name="Wipecast, filled caches", burst="cached-rate")
LISTENERS = replace(WIPECAST, name="Wipecast, listeners")
ZMQ = Contestant("zmq_proxy", "zmq", "zmq", (65536, 65536, 65536))
NATS = Contestant("NATS core", "nats", "nats", (65536, 4096, 4096))
REDIS = Contestant("Redis Pub/Sub", "redis", "redis", (65536, 65536, 65536))
NATS_PACKED = Contestant("NATS core, 256 packed", "nats", "nats", (65536, 262144, 65536), settings={"packed": 256})

CURVE = replace(WIPECAST, name="Wipecast, CURVE", windows=(262144, 262144, 131072),
                flags=(*WIPECAST.flags, "--key-file", "broker.key", "--allow", "allow.toml"))
SQLITE = replace(WIPECAST, name="Wipecast, SQLite", flags=("--store", "wipecast.db", "--sync", "always"))
POSTGRES = replace(WIPECAST, name="Wipecast, PostgreSQL", flags=("--store", DATABASE))
JETSTREAM = Contestant("JetStream, file store", "nats", "jetstream", (65536, 4096, 4096),
                       ("--jetstream", "--store_dir", "."))
STREAMS = Contestant("Redis Streams", "redis", "streams", (4096, 1024, 1024),
                     ("--appendonly", "yes", "--appendfsync", "everysec"))

DURABLE_PEERS = (JETSTREAM, STREAMS)
PLAIN_PEERS = (ZMQ, NATS, REDIS)
WRITER_CONTESTANTS = (WIPECAST, *PLAIN_PEERS, SQLITE, POSTGRES, *DURABLE_PEERS)
OPEN_CONTESTANTS = (WIPECAST, *PLAIN_PEERS, SQLITE)
RATE_CONTESTANTS = (WIPECAST, SCRAMBLED, CACHED, CURVE, *PLAIN_PEERS, NATS_PACKED, SQLITE, POSTGRES, *DURABLE_PEERS)
LATENCY_CONTESTANTS = (WIPECAST, POSTGRES, *PLAIN_PEERS)


@dataclass(frozen=True)
class Trial:
    name: str
    contestant: Contestant
    kind: str
    settings: Mapping[str, int]
    # Its length, as a multiple of the usual one.
    length: float = 1
    # "frozen" or "slow": one more node, in a process of its own, that does not keep up.
    straggler: str = ""
    # The keys to replay, compressed by xz.
    trace: Path | None = None


def trial_name(kind: str, contestant: Contestant, nodes: int) -> str:
    return f"{kind}/{contestant.name}/{nodes}"


def rate_trial(contestant: Contestant, nodes: int, window: int = 0) -> Trial:
    settings = {"nodes": nodes, "window": window or contestant.windows[CLUSTER_SIZES.index(nodes)]}
    name = trial_name("rate", contestant, nodes) + (f"/{window}" if window else "")
    return Trial(name, contestant, contestant.burst, {**settings, **contestant.settings})


def writers_trial(form: str, contestant: Contestant, nodes: int, length: float = 1, **settings: int) -> Trial:
    return Trial(trial_name(form, contestant, nodes), contestant, "writers", {"nodes": nodes, **settings}, length)


def groups(crowd: int) -> list[list[Trial]]:
    """The trials of a group are compared with each other, so they run back to back."""
    seven = {"nodes": 7, "window": WIPECAST.windows[1], "unconfirmed": 1}
    return [
        *([writers_trial("writers", contestant, nodes, writers=WRITERS) for contestant in WRITER_CONTESTANTS]
          for nodes in OPEN_RATES),
        *([writers_trial("open", contestant, nodes, 2, writers=WRITERS, rate=rate) for contestant in OPEN_CONTESTANTS]
          for nodes, rate in OPEN_RATES.items()),
        *([*(writers_trial("lone", contestant, nodes, 0.5, writers=1) for contestant in LATENCY_CONTESTANTS),
           Trial(trial_name("lone", LISTENERS, nodes), LISTENERS, "latency", {"nodes": nodes}, 0.5)]
          for nodes in CLUSTER_SIZES),
        *([*(rate_trial(contestant, nodes) for contestant in RATE_CONTESTANTS),
           Trial(f"spread/{nodes}", WIPECAST, "rate", {**rate_trial(WIPECAST, nodes).settings, "entities": 100})]
          for nodes in CLUSTER_SIZES),
        [Trial(f"straggler/{kind or 'none'}", WIPECAST, "rate", seven, 2, kind) for kind in ("", "frozen", "slow")],
        [Trial("crowd/small", WIPECAST, "rate", {"nodes": crowd // 10, "window": 8192}),
         Trial("crowd/large", WIPECAST, "rate", {"nodes": crowd, "window": 8192}, 4)],
        [Trial("idle", WIPECAST, "idle", {"nodes": crowd // 10}, 3)],
    ]


def cache_groups(traces: Sequence[Path]) -> list[list[Trial]]:
    """Each of these trials holds its own comparison."""
    return [[
        *(Trial(f"cache/hits/{threads}", WIPECAST, "peer-hits", {"threads": threads}, 1.5) for threads in (1, 2)),
        Trial("cache/misses", WIPECAST, "misses", {}, 2),
        *(Trial(f"cache/{kind}", WIPECAST, kind, {}) for kind in ("batch", "bytes", "scans")),
        *(Trial(f"cache/trace/{path.name.removesuffix('.trace.xz')}", WIPECAST, "trace", {}, trace=path)
          for path in traces),
    ]]


def sweep() -> list[list[Trial]]:
    return [[rate_trial(contestant, nodes, 4 ** power) for power in range(5, 11)]
            for contestant in RATE_CONTESTANTS for nodes in CLUSTER_SIZES]
