"""The tables of the trials of `Cache` alone."""

from collections.abc import Sequence

from benchmark.runner import Run
from benchmark.tables import Measure, Targets, cell, figure, ratio, table

TRACE = "cache/trace/"
THREADS = ((1, "1 thread"), (2, "2 threads"))


def worst_bytes(*dependencies: str) -> Measure:
    return lambda run: max(run["cache/bytes"][f"{dependency}_{bound}"]
                           for dependency in dependencies for bound in ("bounded", "unbounded"))


def headlines(runs: Sequence[Run]) -> str:
    targets = Targets(runs)
    rows = []
    for threads, label in THREADS:
        trial = f"cache/hits/{threads}"
        ours, theirs = figure(trial, "cache_ns"), figure(trial, "rocksdb_ns")
        compared = f"time of a hit ÷ HyperClockCache's, {label}"
        rows.append([f"ns a hit, {label}", cell(runs, ours)])
        rows.append(targets.row(compared, "at most", 1, ratio(ours, theirs)) if "rocksdb_ns" in runs[0][trial]
                    else [compared, "not measured: built without RocksDB"])
    alone = figure("cache/misses", "one_thread", 1e-6)
    return targets.below(table(["measure", "measured"], [
        *rows,
        ["million misses a second, 1 thread", cell(runs, alone)],
        *(targets.row(f"misses a second on 2 threads ÷ on 1, in {name.replace('_', ' ')}", "at least", 1.3,
                      ratio(figure("cache/misses", name, 1e-6), alone)) for name in ("one_cache", "two_caches")),
        targets.row("bytes an entry, besides its value", "at most", 120, worst_bytes("plain")),
        targets.row("bytes an entry with one dependency", "at most", 200, worst_bytes("own", "shared")),
        targets.row("% of hits on hot keys between scans", "at least", 95, figure("cache/scans", "cache")),
        ["the same under second chance", cell(runs, figure("cache/scans", "second_chance"))],
        targets.row("queries for `get_many` of 50 missing keys", "at most", 1, figure("cache/batch", "queries")),
    ]))


def traces(runs: Sequence[Run]) -> str:
    trials = sorted(trial for trial in runs[0] if trial.startswith(TRACE))
    if not trials:
        return "No traces were replayed; name a folder of them with `--traces`."
    targets = Targets(runs)

    def row(trial: str, places: int) -> list[str]:
        name = trial.removeprefix(TRACE)
        ours, theirs = figure(trial, f"cache_{places}"), figure(trial, f"second_chance_{places}")
        label = f"{name}, {places:,} entries"
        least = 2.5 if name.startswith("web") and places == 1000 else -1.5
        _, gain = targets.row(f"the gain on {label}", "at least", least, lambda run: ours(run) - theirs(run))
        return [label, cell(runs, ours), cell(runs, theirs), gain]

    return targets.below(table(["% of hits on a trace", "`Cache`", "second chance", "gain in points"],
                               [row(trial, places) for trial in trials for places in (1000, 10000)]))


def everything(runs: Sequence[Run]) -> str:
    return f"{headlines(runs)}\n\n{traces(runs)}\n"
