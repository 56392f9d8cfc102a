"""Drives an agent: a small program, one in each language, that uses its package as it is told on stdin.

An agent is started with the broker's address and its node's name, and says `ready -` once it has made the node.
Each command and each answer is one line of UTF-8, with tabs between its words; the second word names the task.
No command but `block` holds up the next. At the end of its input the agent returns from main WITHOUT closing anything.

  cache NAME ENTITY [OPTION=VALUE]...   `ready NAME`, once it is fresh or 5 s have passed. The options are depends_on
                                        (with commas), max_entries, max_bytes, max_loads, ttl_ms and verify (a share).
  get ID CACHE KEY                      a blocking read, on a daemon thread; in Node.js, as aget
  aget ID CACHE KEY                     an async read
  get_many ID CACHE KEY...              and aget_many, likewise
  peek ID CACHE KEY
      Each read ends with `value ID VALUE...`, where an empty word is an absent key; or with `error ID TEXT`.
      TEXT is that of the loader's own exception, if that very type arrived, and else `code:NAME` with our code.
      When its loader is called, it says `loading ID KEY...`, and obeys these in order, also if they came earlier:
    depend ID ENTITY KEY
    dont_store ID
    bytes ID COUNT
    nest ID INNER CACHE KEY             the loader itself reads that cache, as the task INNER, in its own manner
                                        (blocking or async) and in the way that the package's page teaches
    return ID VALUE...                  one for each key that it named; in a batch, an empty word leaves the key out
    throw ID TEXT
  cancel ID                             gives up an async read in the language's usual way: `cancelled ID`
  stats ID CACHE                        `stats ID hits misses bypasses evictions entries bytes verified unannounced`
  invalidate ID CACHE KEY               `receipt ID STATE APPLIED STRAGGLERS CODE` when it is final, with a count of
  sync ID ENTITY                        stragglers and the code's name, such as `receipt 7 settled 2 0 none`
  listen ID ENTITY FAILURES             `ready ID` once it is fresh, then `event ID ACTION KEY` and `reset ID` as the
                                        listener begins; it throws from its first FAILURES events
  block ID MILLISECONDS                 `blocking ID`, holds the GIL, the event loop or else this thread, `unblocked ID`
  close ID                              closes the node: `closed ID`

Any command that throws ends with `error ID code:NAME`. Each warning or error that the package logs becomes
`diagnostic - CODE`. WIPECAST_AGENT_KEYS, if set, is `SECRET_KEY_FILE:BROKER_KEY_FILE`. The address may be a list.
WIPECAST_AGENT_EVENTS, if set, is the node's option `events`.
"""

import itertools
import os
import signal
import subprocess
import threading

from harness import ENVIRONMENT, PATIENCE, eventually

PROGRAM = os.environ.get("AGENT", "")


class Agent:
    numbers = itertools.count(1)

    def __init__(self, case, address, name="agent", **variables):
        self.errors = case.folder() / "err"
        with self.errors.open("wb") as errors:
            self.process = subprocess.Popen([PROGRAM, address, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                            stderr=errors, env=ENVIRONMENT | variables)
        self.lines = []
        self.changed = threading.Condition()
        self.reader = threading.Thread(target=self._read)
        self.reader.start()
        case.addCleanup(self._end)
        Task(self, "-").expect("ready")

    def _read(self):
        for line in self.process.stdout:
            with self.changed:
                self.lines.append(line.decode().rstrip("\n").split("\t"))
                self.changed.notify_all()

    def _end(self):
        self.process.kill()
        self.process.wait()
        self.reader.join()
        self.process.stdout.close()
        self.process.stdin.close()

    def send(self, *words):
        self.process.stdin.write("\t".join(map(str, words)).encode() + b"\n")
        self.process.stdin.flush()

    def take(self, name, patience=PATIENCE):
        """The next answer to a task, without its name."""
        with self.changed:
            line = self.changed.wait_for(lambda: next((line for line in self.lines if line[1] == name), None), patience)
            if line:
                self.lines.remove(line)
                return [line[0], *line[2:]]
        assert not patience, f"no answer to {name}; it said {self.lines}\n{self.errors.read_text(errors='replace')}"
        return None

    def new_name(self):
        return f"t{next(self.numbers)}"

    def start(self, command, *words):
        task = Task(self, self.new_name())
        return task.tell(command, *words)

    def cache(self, entity, **options):
        task = self.start("cache", entity, *(f"{name}={value}" for name, value in options.items()))
        return Cache(self, task.expect("ready").name, entity)

    def await_diagnostic(self, code):
        eventually(lambda: ["diagnostic", "-", code] in self.lines, f"a diagnostic with the code {code}")

    def exit(self):
        self.process.stdin.close()
        code = self.process.wait(PATIENCE)
        assert code == 0, f"it exited with {code}:\n{self.errors.read_text(errors='replace')}"

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Task:
    def __init__(self, agent, name):
        self.agent = agent
        self.name = name

    def tell(self, command, *words):
        self.agent.send(command, self.name, *words)
        return self

    def answer(self):
        return self.agent.take(self.name)

    def expect(self, *words):
        answer = self.answer()
        assert answer == list(map(str, words)), f"{self.name} said {answer}, and not {list(words)}"
        return self

    def is_silent(self):
        return self.agent.take(self.name, 0) is None

    def loads(self, *keys):
        return self.expect("loading", *keys)

    def gives(self, *values):
        return self.expect("value", *values)

    def returns(self, *values):
        return self.tell("return", *values).gives(*values)

    def nest(self, cache, key):
        inner = Task(self.agent, self.agent.new_name())
        self.tell("nest", inner.name, cache.name, key)
        return inner


class Cache:
    COUNTERS = "hits misses bypasses evictions entries bytes verified unannounced".split()

    def __init__(self, agent, name, entity):
        self.agent = agent
        self.name = name
        self.entity = entity

    def start(self, command, *words):
        return self.agent.start(command, self.name, *words)

    def stats(self):
        return dict(zip(self.COUNTERS, map(int, self.start("stats").answer()[1:]), strict=True))

    def join(self, way, *keys):
        """Begins a read that does not hit, and returns once the cache has counted it."""
        def missed():
            stats = self.stats()
            return stats["misses"] + stats["bypasses"]
        before = missed()
        task = self.start(way, *keys)
        eventually(lambda: missed() >= before + len(keys), "the read to begin")
        return task

    def read(self, key, stored):
        """What a `get` gives while the database has `stored`, and whether that was a hit."""
        task = self.start("get", key)
        answer = task.answer()
        if answer[0] == "value":
            return answer[1], True
        task.returns(stored)
        return stored, False

    def fill(self, key, value):
        eventually(lambda: self.read(key, value) == (value, True), f"a hit on {key}")

    def peek(self, key):
        return self.start("peek", key).answer()[1]
