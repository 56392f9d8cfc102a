"""The tables of many writers, each with one event at a time."""

from collections.abc import Sequence

from benchmark.plan import (CLUSTER_SIZES, DURABLE_PEERS, LATENCY_CONTESTANTS, LISTENERS, OPEN_CONTESTANTS, OPEN_RATES,
                            PLAIN_PEERS, SQLITE, WIPECAST, WRITER_CONTESTANTS, WRITERS, ZMQ, Contestant, trial_name)
from benchmark.runner import Run
from benchmark.tables import Measure, Targets, cell, figure, nodes_text, ratio, table


def writes(contestant: Contestant, nodes: int) -> Measure:
    return figure(trial_name("writers", contestant, nodes), "rate")


def lone(contestant: Contestant, nodes: int, name: str = "median_us") -> Measure:
    return figure(trial_name("lone", contestant, nodes), name)


def comparisons(runs: Sequence[Run]) -> str:
    targets = Targets(runs)
    return targets.below(table(["measure", "measured"], [
        *(targets.row(f"writes ÷ the best plain peer's, {nodes_text(nodes)}", "at least", least,
                      ratio(writes(WIPECAST, nodes), *(writes(peer, nodes) for peer in PLAIN_PEERS)))
          for nodes, least in zip(OPEN_RATES, (1, 2))),
        *(targets.row(f"SQLite writes ÷ the better durable peer's, {nodes_text(nodes)}", "at least", 2,
                      ratio(writes(SQLITE, nodes), *(writes(peer, nodes) for peer in DURABLE_PEERS)))
          for nodes in OPEN_RATES),
        *(targets.row(f"a lone writer's median time ÷ zmq_proxy's, {nodes_text(nodes)}", "at most", 1.15,
                      ratio(lone(WIPECAST, nodes), lone(ZMQ, nodes))) for nodes in CLUSTER_SIZES),
    ]))


def closed_loop(runs: Sequence[Run]) -> str:
    return table([f"writes a second, {WRITERS} waiting writers", *map(nodes_text, OPEN_RATES)],
                 ([contestant.name, *(cell(runs, writes(contestant, nodes)) for nodes in OPEN_RATES)]
                  for contestant in WRITER_CONTESTANTS))


def open_loop(runs: Sequence[Run], nodes: int) -> str:
    return table([f"{OPEN_RATES[nodes]:,} writes a second, {nodes_text(nodes)}", "median µs", "p99 µs",
                  "broker's % of a core"],
                 ([contestant.name, *(cell(runs, figure(trial_name("open", contestant, nodes), name))
                                      for name in ("median_us", "p99_us", "cpu_percent"))]
                  for contestant in OPEN_CONTESTANTS))


def lone_writer(runs: Sequence[Run]) -> str:
    return table(["µs for a lone writer's event", *map(nodes_text, CLUSTER_SIZES)],
                 ([f"{contestant.name}, {name}",
                   *(cell(runs, lone(contestant, nodes, f"{name}_us")) for nodes in CLUSTER_SIZES)]
                  for name in ("median", "p99") for contestant in (WIPECAST, LISTENERS, *LATENCY_CONTESTANTS[1:])))


def everything(runs: Sequence[Run]) -> str:
    return "\n\n".join([comparisons(runs), closed_loop(runs), *(open_loop(runs, nodes) for nodes in OPEN_RATES),
                        lone_writer(runs)])
