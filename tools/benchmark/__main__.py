"""Measures Wipecast beside NATS, Redis, a bare zmq_proxy and RocksDB's cache. docs/benchmarks.md has the method."""

import argparse
import json
import re
import resource
import signal
import sys
from pathlib import Path

from benchmark import cache_report, chart, language_report, plan, report
from benchmark.runner import Run, run_all, run_language

USUAL_TRACES = Path(__file__).resolve().parents[3] / "shared/traces"


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--programs", type=Path, required=True, help="use the programs there, and build nothing")
    parser.add_argument("--out", type=Path, help="where to write the tables, JSON and chart (default: beside them)")
    parser.add_argument("--runs", type=int, default=5, help="default: 5")
    parser.add_argument("--seconds", type=float, default=0.7, help="the length of most trials (default: 0.7)")
    parser.add_argument("--only", metavar="REGEX", help="run the trials whose names match, and print raw figures")
    parser.add_argument("--cache", action="store_true", help="run the trials of Cache alone, and print their tables")
    parser.add_argument("--languages", action="store_true", help="instead, time a hit in Python, Java and Node.js")
    parser.add_argument("--traces", type=Path, metavar="DIR",
                        help="replay its *.trace.xz files (default: ../shared/traces, if that is there)")
    parser.add_argument("--sweep", action="store_true", help="try each contestant with each sender's window")
    parser.add_argument("--brief", action="store_true", help="one short run, to see that it works and loses nothing")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not 0 < arguments.seconds <= 60:
        parser.error("--runs must be at least 1, and --seconds above 0 and at most 60")
    if arguments.languages and (arguments.only or arguments.cache or arguments.sweep):
        parser.error("--languages does not go with --only, --cache or --sweep")
    if arguments.traces and not any(arguments.traces.glob("*.trace.xz")):
        parser.error(f"--traces: there is no *.trace.xz file in {arguments.traces}")
    if arguments.brief:
        arguments.runs, arguments.seconds = 1, 0.05
    return arguments


def measure(arguments: argparse.Namespace) -> list[Run]:
    if arguments.languages:
        return [{f"language/{name}": run_language(name, arguments.programs.resolve())
                 for name in language_report.LANGUAGES} for _ in range(arguments.runs)]
    groups = plan.cache_groups(sorted((arguments.traces or USUAL_TRACES).glob("*.trace.xz")))
    if arguments.sweep:
        groups = plan.sweep()
    elif not arguments.cache:
        groups = plan.groups(crowd=100 if arguments.brief else 1000) + groups
    groups = [[trial for trial in group if re.search(arguments.only or "", trial.name)] for group in groups]
    if not any(groups):
        raise RuntimeError(f"no trial's name matches {arguments.only!r}")
    runs = []
    for index in range(arguments.runs):
        print(f"run {index + 1} of {arguments.runs}", file=sys.stderr)
        # Each run begins each group with another contestant.
        trials = [group[(turn + index) % len(group)] for group in groups for turn in range(len(group))]
        runs.append(run_all(trials, arguments.programs.resolve(), arguments.seconds))
    return runs


def main() -> None:
    arguments = read_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    try:
        runs = measure(arguments)
    except (RuntimeError, OSError, re.error) as error:
        sys.exit(f"tools/bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    if arguments.only or arguments.sweep:
        print(report.plain(runs), end="")
        return
    if arguments.cache or arguments.languages:
        print((cache_report.everything if arguments.cache else language_report.everything)(runs), end="")
        return
    out: Path = arguments.out or arguments.programs.parent / "bench"
    out.mkdir(parents=True, exist_ok=True)
    (out / "benchmarks.md").write_text(report.everything(runs), encoding="utf-8")
    (out / "benchmarks.json").write_text(json.dumps({"runs": runs}, indent=1) + "\n")
    (out / "benchmarks.svg").write_text(chart.draw(runs), encoding="utf-8")
    print(report.everything(runs), end="")
    print(f"The tables, JSON and chart are in {out}", file=sys.stderr)


main()
