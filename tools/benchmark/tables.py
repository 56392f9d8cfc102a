"""The parts of a Markdown table of runs. Each cell is the median of the runs, then their range."""

from collections.abc import Callable, Iterable, Sequence
from statistics import median

from benchmark.runner import Run

Measure = Callable[[Run], float]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def nodes_text(nodes: int) -> str:
    return f"{nodes} node{'s' * (nodes > 1)}"


def cell(runs: Sequence[Run], measure: Measure) -> str:
    values = [measure(run) for run in runs]
    middle, least, most = number(median(values)), number(min(values)), number(max(values))
    return middle if least == most else f"{middle} ({least}–{most})"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def figure(trial: str, name: str, scale: float = 1) -> Measure:
    return lambda run: run[trial][name] * scale


def ratio(ours: Measure, *theirs: Measure) -> Measure:
    """Against the largest of theirs in the same run."""
    return lambda run: ours(run) / max(other(run) for other in theirs)


class Targets:
    """Makes the rows of measures that have a target, and remembers those that miss it."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._misses: list[str] = []

    def row(self, label: str, bound: str, limit: float, measure: Measure) -> list[str]:
        value = median(measure(run) for run in self._runs)
        if value < limit if bound == "at least" else value > limit:
            self._misses.append(f"**Target missed:** {label} is {number(value)}, and should be {bound} {limit:g}.")
        return [label, cell(self._runs, measure)]

    def below(self, measured: str) -> str:
        """The table, and below it a line for each miss."""
        return "\n\n".join([measured, *self._misses])
