"""Draws the rates as an SVG: a panel for each cluster size, each on a linear scale of its own."""

from collections.abc import Sequence
from html import escape
from statistics import median

from benchmark.plan import CLUSTER_SIZES, RATE_CONTESTANTS
from benchmark.report import SIZE_HEADINGS, rate
from benchmark.runner import Run
from benchmark.tables import number

LABELS, PANEL, BAR, ROW, TOP = 200, 230, 170, 26, 64


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def panel(runs: Sequence[Run], nodes: int, left: int) -> list[str]:
    samples = [[rate(contestant, nodes)(run) for run in runs] for contestant in RATE_CONTESTANTS]
    scale = BAR / max(value for values in samples for value in values)
    parts = []
    for row, (contestant, values) in enumerate(zip(RATE_CONTESTANTS, samples)):
        middle, low, high = TOP + row * ROW + ROW / 2, left + min(values) * scale, left + max(values) * scale
        colour = "#2a78d6" if contestant.server == "wipecast" else "#a8adb4"
        parts += [f'<rect x="{left}" y="{middle - 8:.0f}" width="{median(values) * scale:.1f}" height="16" '
                  f'fill="{colour}"/>',
                  f'<path d="M{low:.1f} {middle:.0f}H{high:.1f}" stroke="#1c2126" stroke-width="1.5"/>',
                  text(high + 6, middle + 4, number(median(values)))]
    return parts


def draw(runs: Sequence[Run]) -> str:
    width, height = LABELS + PANEL * len(CLUSTER_SIZES), TOP + ROW * len(RATE_CONTESTANTS) + 12
    title = f"Million events a second to every node: median and range of {len(runs)} runs"
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" '
             'font-family="sans-serif" font-size="13" fill="#1c2126">',
             f"<title>{title}</title>", f'<rect width="{width}" height="{height}" fill="#fff"/>',
             text(12, 24, title, 'font-size="15" font-weight="bold"')]
    for row, contestant in enumerate(RATE_CONTESTANTS):
        parts.append(text(LABELS - 10, TOP + row * ROW + ROW / 2 + 4, contestant.name, 'text-anchor="end"'))
    for column, (nodes, heading) in enumerate(zip(CLUSTER_SIZES, SIZE_HEADINGS)):
        left = LABELS + column * PANEL
        parts += [text(left, TOP - 8, heading, 'font-weight="bold"'), *panel(runs, nodes, left)]
    return "\n".join([*parts, "</svg>\n"])
