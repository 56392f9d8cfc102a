"""The table of a hit in each language's package, beside the best local cache of that language."""

from collections.abc import Sequence

from benchmark.runner import Run
from benchmark.tables import Measure, Targets, cell, figure, ratio, table

LANGUAGES = {"python": "Python", "java": "Java", "js": "Node.js"}


def hit(language: str, cache: str = "wipecast") -> Measure:
    return figure(f"language/{language}", cache)


def everything(runs: Sequence[Run]) -> str:
    targets = Targets(runs)
    return targets.below(table(["measure", "measured"], [
        *([f"ns a hit, {label}, {cache}", cell(runs, hit(language, cache))]
          for language, label in LANGUAGES.items() for cache in runs[0][f"language/{language}"]),
        targets.row("time of a hit ÷ `functools.lru_cache`'s", "at most", 2,
                    ratio(hit("python"), hit("python", "functools.lru_cache"))),
        targets.row("time of a hit in cachetools' `@cached` ÷ ours", "at least", 4,
                    ratio(hit("python", "cachetools @cached"), hit("python"))),
        targets.row("time of a hit ÷ Caffeine's, with expiry", "at most", 1.25,
                    ratio(hit("java"), hit("java", "Caffeine with expiry"))),
        targets.row("time of an awaited hit ÷ lru-cache's `fetch`", "at most", 1.25,
                    ratio(hit("js"), hit("js", "lru-cache fetch"))),
    ])) + "\n"
