"""Runs trials, each against a server of its own."""

import json
import lzma
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmark.plan import Trial
from benchmark.servers import Server, running, server

Figures = dict[str, float]
Run = dict[str, Figures]


def await_ready(process: "subprocess.Popen[str]") -> None:
    if process.stdout is None or process.stdout.readline() != "ready\n":
        raise RuntimeError(f"{process.args!r} did not get ready")


def read_trace(path: Path) -> bytes:
    try:
        return lzma.decompress(path.read_bytes())
    except lzma.LZMAError as error:
        raise RuntimeError(f"{path} is not an xz file: {error}") from error


def run_trial(trial: Trial, served: Server, programs: Path, seconds: float) -> Figures:
    program = str(programs / "wipecast-trial")
    settings = {"bus": trial.contestant.bus, "address": served.address, "second_address": served.second_address,
                "keys": served.keys, "milliseconds": round(1000 * seconds * trial.length), **trial.settings}
    figures: Figures = {"nodes": trial.settings.get("nodes", 1)}
    with ExitStack() as stack:
        if trial.trace:
            settings["file"] = stack.enter_context(tempfile.NamedTemporaryFile()).name
            Path(str(settings["file"])).write_bytes(read_trace(trial.trace))
        if trial.straggler:
            straggler = stack.enter_context(running([program, "slow-node", f"address={served.address}"]))
            await_ready(straggler)
            if trial.straggler == "frozen":
                straggler.send_signal(signal.SIGSTOP)
        process = stack.enter_context(running([program, trial.kind, *(f"{k}={v}" for k, v in settings.items())]))
        if trial.kind in ("idle", "writers"):
            await_ready(process)
            began, used = time.monotonic(), served.cpu_seconds()
            time.sleep(seconds * trial.length * 0.9)
            figures["cpu_percent"] = 100 * (served.cpu_seconds() - used) / (time.monotonic() - began)
        output, _ = process.communicate(timeout=600)
    if process.returncode != 0:
        raise RuntimeError(f"the run is void: {trial.name} failed")
    return {**figures, **json.loads(output), "peak_mib": served.memory_mib("VmHWM")}


def run_all(trials: Sequence[Trial], programs: Path, seconds: float) -> Run:
    run: Run = {}
    with ExitStack() as stack:
        # A broker settles nothing in its first lease, so they all start now, and wait that out together.
        started = []
        for trial in trials:
            own = stack.enter_context(ExitStack())
            served = own.enter_context(server(trial.contestant.server, programs, trial.contestant.flags))
            started.append((trial, own, served))
        for trial, own, served in started:
            with own:
                run[trial.name] = run_trial(trial, served, programs, seconds)
    return run


def run_language(language: str, programs: Path) -> Figures:
    """The program starts its own broker, and chooses its own length."""
    with running([str(programs / f"hits_{language}")]) as process:
        output, _ = process.communicate(timeout=600)
    if process.returncode != 0:
        raise RuntimeError(f"the run is void: hits_{language} failed")
    return dict(json.loads(output))
