"""Turns runs into Markdown tables."""

from collections.abc import Sequence

from benchmark import cache_report, writers_report
from benchmark.plan import (CACHED, CLUSTER_SIZES, DURABLE_PEERS, NATS_PACKED, PLAIN_PEERS, RATE_CONTESTANTS, SCRAMBLED,
                            SQLITE, WIPECAST, Contestant, trial_name)
from benchmark.runner import Run
from benchmark.tables import Measure, Targets, cell, figure, nodes_text, number, ratio, table

SIZE_HEADINGS = [nodes_text(nodes) for nodes in CLUSTER_SIZES]


def rate(contestant: Contestant, nodes: int) -> Measure:
    return figure(trial_name("rate", contestant, nodes), "rate", 1e-6)


def deliveries(trial: str) -> Measure:
    return lambda run: run[trial]["rate"] * run[trial]["nodes"]


def comparisons(runs: Sequence[Run]) -> str:
    """A table of the headline measures, and below it a line for each one that misses its target."""
    targets = Targets(runs)
    row = targets.row
    sizes = list(zip(CLUSTER_SIZES, SIZE_HEADINGS))
    crowds = [number(runs[0][f"crowd/{size}"]["nodes"]) for size in ("large", "small")]
    measured = table(["measure", "measured"], [
        *(row(f"rate ÷ the fastest plain peer's, {label}", "at least", 10,
              ratio(rate(WIPECAST, nodes), *(rate(peer, nodes) for peer in PLAIN_PEERS))) for nodes, label in sizes),
        ["rate ÷ packed NATS's, 1 node", cell(runs, ratio(rate(WIPECAST, 1), rate(NATS_PACKED, 1)))],
        *(row(f"rate ÷ packed NATS's, {label}", "at least", 1, ratio(rate(WIPECAST, nodes), rate(NATS_PACKED, nodes)))
          for nodes, label in sizes[1:]),
        *(row(f"with no common prefix, rate ÷ the fastest plain peer's, {label}", "at least", 7,
              ratio(rate(SCRAMBLED, nodes), *(rate(peer, nodes) for peer in PLAIN_PEERS))) for nodes, label in sizes),
        *([f"with filled caches, rate ÷ the fastest plain peer's, {label}",
           cell(runs, ratio(rate(CACHED, nodes), *(rate(peer, nodes) for peer in PLAIN_PEERS)))]
          for nodes, label in sizes),
        *(row(f"SQLite rate ÷ the faster durable peer's, {label}", "at least", 20,
              ratio(rate(SQLITE, nodes), *(rate(peer, nodes) for peer in DURABLE_PEERS))) for nodes, label in sizes),
        *(row(f"rate over 100 entities ÷ over one, {label}", "at least", 0.5,
              ratio(figure(f"spread/{nodes}", "rate", 1e-6), rate(WIPECAST, nodes))) for nodes, label in sizes),
        *(row(f"rate of 7 nodes beside a {kind} one ÷ alone", "at least", 0.9,
              ratio(figure(f"straggler/{kind}", "rate"), figure("straggler/none", "rate")))
          for kind in ("frozen", "slow")),
        row(f"cost of a delivery at {crowds[0]} nodes ÷ at {crowds[1]}", "at most", 1.5,
            ratio(deliveries("crowd/small"), deliveries("crowd/large"))),
        row(f"idle broker with {crowds[1]} nodes, % of a core", "at most", 2, figure("idle", "cpu_percent")),
        row(f"idle broker with {crowds[1]} nodes, MiB", "at most", 32, figure("idle", "peak_mib")),
    ])
    return targets.below(measured)


def rates(runs: Sequence[Run]) -> str:
    return table(["million events a second", *SIZE_HEADINGS],
                 ([contestant.name, *(cell(runs, rate(contestant, nodes)) for nodes in CLUSTER_SIZES)]
                  for contestant in RATE_CONTESTANTS))


def costs(runs: Sequence[Run]) -> str:
    loads = {**{label: trial_name("rate", WIPECAST, nodes) for nodes, label in zip(CLUSTER_SIZES, SIZE_HEADINGS)},
             "64 nodes and 100 entities": "spread/64",
             "a frozen node among 8": "straggler/frozen",
             "a slow node among 8": "straggler/slow",
             f"{number(runs[0]['crowd/large']['nodes'])} nodes": "crowd/large"}
    return table(["cost", "measured"], [
        *([f"broker's peak MiB, {label}", cell(runs, figure(trial, "peak_mib"))] for label, trial in loads.items()),
        [f"{number(runs[0]['idle']['nodes'])} idle nodes together, % of a core",
         cell(runs, figure("idle", "nodes_cpu_percent"))],
    ])


def everything(runs: Sequence[Run]) -> str:
    parts = (writers_report.everything, comparisons, rates, costs, cache_report.everything)
    return "\n\n".join(part(runs) for part in parts)


def plain(runs: Sequence[Run]) -> str:
    """For any choice of trials."""
    return table(["trial", "figures"], (
        [trial, "; ".join(f"{name} {cell(runs, figure(trial, name))}" for name in figures if name != "nodes")]
        for trial, figures in runs[0].items())) + "\n"
