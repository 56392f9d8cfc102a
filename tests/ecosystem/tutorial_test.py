"""Types the commands of docs/tutorial.md into one Bash, and compares what they print with the page."""

import contextlib
import os
import re
import signal
import subprocess
import time

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, ROOT, Case, eventually, reserve_port
from postgres import BIN

PAGE = ROOT / "docs" / "tutorial.md"
PORTS_ON_PAGE = ("5544", "7570", "8001", "8002")
MAY_REPEAT = "# repeat until"


def steps_of(page):
    """Each command of the `console` blocks, with the output shown below it."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, _, shown = step.replace("\n> ", " ").partition("\n")
            yield command, shown


def matches(shown, printed):
    """A `…` stands for one word, or at the end of a line for the rest of it. Columns may be of any width."""
    printed = re.sub(r"^wipecast: waiting: .*\n", "", printed, flags=re.M)  # The page says that these may come.
    shown, printed = (re.sub(" +", " ", text) for text in (shown, printed))
    pattern = re.escape(shown).replace(re.escape("…\n"), ".+\n").replace("…", r"\S+")
    return re.fullmatch(pattern, printed) is not None


class Terminal:
    def __init__(self, case, folder, environment):
        self.screen = case.folder() / "screen"
        with self.screen.open("wb") as screen:
            self.bash = subprocess.Popen(["bash"], stdin=subprocess.PIPE, stdout=screen, stderr=screen, cwd=folder,
                                         env=environment, encoding="utf-8", start_new_session=True)
        case.addCleanup(self._close)
        self.shown = 0

    def enter(self, command):
        """Returns the command's exit status and what it printed."""
        print(f"{{ {command}\n}} </dev/null; echo \"[exit $?]\"", file=self.bash.stdin, flush=True)
        prompt = re.compile(r"(.*)\[exit (\d+)\]\n", re.S)
        ended = eventually(lambda: prompt.match(self.screen.read_text(errors="replace"), self.shown), command)
        self.shown = ended.end()
        return int(ended[2]), ended[1]

    def _close(self):
        """Ends whatever a failed step left running."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.bash.pid, signal.SIGKILL)
        self.bash.communicate()


class TutorialTest(Case):
    def open_terminal(self, broker_port):
        """In a stand-in for the repository, whose `build` holds the programs under test."""
        folder = self.folder()
        folder.chmod(0o755)  # Under root, PostgreSQL runs as another user.
        (folder / "build").mkdir()
        for link, target in (("build/bin", PROGRAMS), ("build/bindings", PROGRAMS.parent / "bindings"),
                             ("tools", ROOT / "tools"), ("node", ROOT / "node")):
            (folder / link).symlink_to(target.resolve())
        broker = f"tcp://127.0.0.1:{broker_port}"
        return Terminal(self, folder, {
            **{name: value for name, value in ENVIRONMENT.items() if not name.startswith("PG")},
            "HOME": str(folder), "TMPDIR": str(folder), "PATH": f"{BIN}:{ENVIRONMENT['PATH']}", "LC_ALL": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1", "WIPECAST_BROKER": broker, "WIPECAST_BROKER_LISTEN": broker,
            "WIPECAST_BROKER_EVENTS": "tcp://127.0.0.1:0", "WIPECAST_BROKER_HTTP": "127.0.0.1:0"})

    def test_each_command_prints_what_the_page_shows(self):
        ports = {port: str(reserve_port(self)) for port in PORTS_ON_PAGE}
        page = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: ports[port[0]], PAGE.read_text(encoding="utf-8"))
        steps = list(steps_of(page))
        self.assertEqual(len(steps), page.count("\n$ "), "a command stands outside the console blocks")
        self.assertTrue(any("fenced" in shown for _, shown in steps))

        terminal = self.open_terminal(ports["7570"])
        for command, shown in steps:
            deadline = time.monotonic() + (PATIENCE if MAY_REPEAT in command else 0)
            while True:
                status, printed = terminal.enter(command)
                if status == 0 and matches(shown, printed):
                    break
                self.assertLess(time.monotonic(), deadline,
                                f"\n$ {command}\nexited {status} after:\n{printed}but the page shows:\n{shown}")
