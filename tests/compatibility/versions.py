"""The programs of the released commit (OLD) and of this tree (NEW), behind one interface."""

import json
import os
import subprocess
from pathlib import Path

from harness import ANY_PORT, ENVIRONMENT, PATIENCE, PROGRAMS, Program, eventually, reserve_port

# Long enough that a loaded machine fences nobody unasked.
LEASE_SECONDS = 3


def run(*command, text=None, folder=None):
    return subprocess.run(command, input=text or "", cwd=folder, env=ENVIRONMENT, capture_output=True,
                          encoding="utf-8", timeout=2 * PATIENCE)


def output_of(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


def free_address(case):
    return f"tcp://127.0.0.1:{reserve_port(case)}"


def changes(lines, entity):
    """From the lines of `listen` or `log`: each event of the entity as "action key", and each reset as "reset"."""
    return ["reset" if "reset" in (line.get("type"), line.get("action")) else f"{line['action']} {line['key']}"
            for line in lines if line.get("entity") == entity]


class Version:
    def __init__(self, folder):
        self.folder = Path(folder)

    def broker(self, case, *flags, store="memory", address=ANY_PORT, lease=f"{LEASE_SECONDS}s"):
        broker = Program(case, [self.folder / "wipecast-broker", "--listen", address, "--events", ANY_PORT,
                                "--http", "off", "--lease", lease, "--store", store, *flags])
        broker.address = broker.await_log(r"listening on (\S+),")[1]
        return broker

    def cli(self, case, address, *flags):
        return Cli(case, [self.folder / "wipecast", "--broker", address, *flags])

    def cache(self, case, address, prices):
        return CacheNode(case, [self.folder / "coherent_cache", address, "cache", prices])


OLD = Version(Path(os.environ["RELEASED_BUILD"]) / "bin")
NEW = Version(PROGRAMS)
RECOMPILED = Version(PROGRAMS.parent / "tests/bin/recompiled")


class Cli:
    """One version's `wipecast`, pointed at a broker."""

    def __init__(self, case, command):
        self.case, self.command = case, command

    def run(self, *words):
        return run(*self.command, *words)

    def lines(self, *words, text=None):
        printed = output_of(*self.command, *words, "--json", "--timeout", f"{PATIENCE}s", text=text)
        return [json.loads(line) for line in printed.split("\n")[:-1]]

    def json(self, *words, text=None):
        [line] = self.lines(*words, text=text)
        return line

    def announce_many(self, entity, keys, *flags):
        events = "".join(json.dumps({"entity": entity, "action": "update", "key": key}) + "\n" for key in keys)
        return self.json("announce", "-", *flags, text=events)

    def node(self, name):
        [node] = [node for node in self.json("status")["nodes"] if node["name"] == name]
        return node

    def start(self, *words):
        return Program(self.case, [*self.command, *words])

    def listener(self, name, *words):
        listener = self.start("listen", "--json", f"--name={name}", *words)
        eventually(lambda: listener.json_lines("ready"), f"{name} to be ready")
        return listener


def heard(listener, entity, last):
    """What the listener has printed of the entity, once that includes `last`."""
    eventually(lambda: last in changes(listener.json_lines(), entity), f"the listener to print {last}")
    return changes(listener.json_lines(), entity)


class CacheNode:
    """The example coherent_cache. It leaves the cluster when the case ends and its stdin closes."""

    def __init__(self, case, command):
        self.process = case.enterContext(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                                          env=ENVIRONMENT, encoding="utf-8"))
        assert self.process.stdout.readline() == "ready\n"

    def get(self, item):
        print(item, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().rstrip("\n")

    def await_hit(self, item, price):
        eventually(lambda: self.get(item) == f"{item}={price} from the cache", f"a hit on {item}={price}")
