"""Draws the rates as an SVG: a row of panels for each workload, and each panel on a linear scale of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from statistics import median

from benchmark.plan import CLUSTER_SIZES, OPEN_RATES, RATE_CONTESTANTS, WRITER_CONTESTANTS, WRITERS, Contestant
from benchmark.report import rate
from benchmark.runner import Run
from benchmark.tables import Measure, nodes_text, number
from benchmark.writers_report import writes

LABELS, PANELS, FIGURE, ROW, HEAD = 200, 690, 60, 24, 64


@dataclass(frozen=True)
class Workload:
    title: str
    contestants: Sequence[Contestant]
    sizes: Sequence[int]
    measure: Callable[[Contestant, int], Measure]


WORKLOADS = (Workload(f"Writes a second by {WRITERS} writers, each waiting for every node", WRITER_CONTESTANTS,
                      tuple(OPEN_RATES), writes),
             Workload("Million events a second to every node in one writer's burst", RATE_CONTESTANTS, CLUSTER_SIZES,
                      rate))


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def panel(runs: Sequence[Run], workload: Workload, column: int, top: int) -> list[str]:
    nodes, width = workload.sizes[column], PANELS // len(workload.sizes)
    left = LABELS + column * width
    samples = [[workload.measure(contestant, nodes)(run) for run in runs] for contestant in workload.contestants]
    scale = (width - FIGURE) / max(value for values in samples for value in values)
    parts = [text(left, top - 8, nodes_text(nodes), 'font-weight="bold"')]
    for row, (contestant, values) in enumerate(zip(workload.contestants, samples)):
        middle, low, high = top + row * ROW + ROW / 2, left + min(values) * scale, left + max(values) * scale
        colour = "#2a78d6" if contestant.server == "wipecast" else "#a8adb4"
        parts += [f'<rect x="{left}" y="{middle - 8:.0f}" width="{median(values) * scale:.1f}" height="16" '
                  f'fill="{colour}"/>',
                  f'<path d="M{low:.1f} {middle:.0f}H{high:.1f}" stroke="#1c2126" stroke-width="1.5"/>',
                  text(high + 6, middle + 4, number(median(values)))]
    return parts


def draw(runs: Sequence[Run]) -> str:
    parts, top = [], 0
    for workload in WORKLOADS:
        parts.append(text(12, top + 24, f"{workload.title}: median and range of {len(runs)} runs",
                          'font-size="15" font-weight="bold"'))
        top += HEAD
        for row, contestant in enumerate(workload.contestants):
            parts.append(text(LABELS - 10, top + row * ROW + ROW / 2 + 4, contestant.name, 'text-anchor="end"'))
        for column in range(len(workload.sizes)):
            parts += panel(runs, workload, column, top)
        top += ROW * len(workload.contestants) + 12
    width = LABELS + PANELS
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" role="img" '
                      'font-family="sans-serif" font-size="13" fill="#1c2126">',
                      "<title>Wipecast beside its peers</title>", f'<rect width="{width}" height="{top}" fill="#fff"/>',
                      *parts, "</svg>\n"])
