"""Prints the median nanoseconds of a hit, for the Python package and its peers, as one JSON object.

Each is a decorated function of one of 10,000 string keys, read in random order. The loop's own time is included.
"""

import functools
import json
import random
import statistics
import sys
import time
from collections.abc import Callable

import cachetools

import wipecast
import wipecast.testing

KEYS = 10_000
READS = 200_000
ROUNDS = 21
# A lease that outlasts any pause of a busy machine.
LEASE = 5


def load(key: str) -> list[str]:
    return [key]


def time_calls(read: Callable[[str], object], order: list[str]) -> int:
    began = time.perf_counter_ns()
    for key in order:
        read(key)
    return time.perf_counter_ns() - began


def time_gets(cache: wipecast.Cache[list[str]], order: list[str]) -> int:
    began = time.perf_counter_ns()
    for key in order:
        cache.get(key, load)
    return time.perf_counter_ns() - began


def main() -> None:
    keys = [f"product-{number}" for number in range(KEYS)]
    order = random.Random(1).choices(keys, k=READS)
    with wipecast.testing.Broker(lease=LEASE) as broker:
        node = broker.node()
        cache: wipecast.Cache[list[str]] = wipecast.Cache(node, "product", max_entries=2 * KEYS)
        node.wait_fresh(30)
        trials: dict[str, Callable[[list[str]], int]] = {
            "wipecast": functools.partial(time_calls, cache.cached(load)),
            "wipecast get": functools.partial(time_gets, cache),
            "functools.lru_cache": functools.partial(time_calls, functools.lru_cache(2 * KEYS)(load)),
            "cachetools @cached": functools.partial(time_calls, cachetools.cached(cachetools.LRUCache(2 * KEYS))(load)),
        }
        for trial in trials.values():
            trial(keys)
        before = cache.stats().hits
        times: dict[str, list[float]] = {name: [] for name in trials}
        for _ in range(ROUNDS):
            for name, trial in trials.items():
                times[name].append(trial(order) / READS)
        if (missed := 2 * ROUNDS * READS - (cache.stats().hits - before)) != 0:
            sys.exit(f"{missed} reads were not hits")
    print(json.dumps({name: round(statistics.median(each), 1) for name, each in times.items()}))


if __name__ == "__main__":
    main()
