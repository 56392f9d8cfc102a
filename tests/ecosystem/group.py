"""Brokers that share a PostgreSQL store, and clients that are given them all."""

import json
import os
import re
import subprocess
import urllib.request
from pathlib import Path

from harness import ENVIRONMENT, PATIENCE, PROGRAMS, Broker, Program, eventually, reserve_port


def built_with_postgres():
    """tools/test turns the option on, so it never skips."""
    cache = (Path(os.environ.get("BUILD", PROGRAMS.parent)) / "CMakeCache.txt").read_text()
    option = re.search(r"^WIPECAST_POSTGRES:\w+=(.*)", cache, re.MULTILINE)[1].upper()
    if option == "AUTO":
        return "FIND_PACKAGE_MESSAGE_DETAILS_PostgreSQL" in cache
    return option not in ("OFF", "NO", "FALSE", "0")


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as response:
        return response.read().decode()


def status_of(broker):
    return json.loads(get(broker.url + "/v1/status"))["broker"]


class Group:
    def __init__(self, case, *urls, term="1s", **options):
        self.case = case
        self.term = term
        self.options = options
        self.brokers = []
        self.announced = 0
        for url in urls:
            self.add(url)

    def add(self, url):
        address = f"tcp://127.0.0.1:{reserve_port(self.case)}"
        self.brokers.append(Broker(self.case, "--term", self.term, store=url, listen=address, **self.options))

    def replace(self, url):
        """Stops the first broker, and starts another at its address."""
        old = self.brokers[0]
        old.stop()
        self.brokers[0] = Broker(self.case, "--term", self.term, store=url, listen=old.address, **self.options)

    def command(self, *words):
        return [PROGRAMS / "wipecast", "--broker", ",".join(broker.address for broker in self.brokers), *words]

    def cli(self, *words):
        done = subprocess.run(self.command(*words, "--timeout", f"{PATIENCE}s"), env=ENVIRONMENT, capture_output=True,
                              encoding="utf-8", timeout=2 * PATIENCE)
        assert done.returncode == 0, done.stderr + "".join(broker.log() for broker in self.brokers)
        return done.stdout

    def status(self):
        return json.loads(self.cli("status", "--json"))["broker"]

    def nodes(self):
        return json.loads(self.cli("status", "--json"))["nodes"]

    def leader(self):
        name = self.status()["leader"]
        return next(broker for broker in self.brokers if name.startswith(broker.address + " "))

    def start_cli(self, *words):
        return Program(self.case, self.command(*words))

    def listener(self):
        listener = self.start_cli("listen", "cube", "--json")
        eventually(lambda: listener.json_lines("ready"), "the listener")
        return listener

    def announce(self, wait="accepted"):
        """Announces the next of key-1, key-2 and so on."""
        self.announced += 1
        self.cli("announce", "cube", "update", f"key-{self.announced}", "--wait", wait)

    def heard_by(self, listener):
        """The numbers of its events and an R for each reset of their entity, once it has the latest event."""
        def heard():
            lines = [line for line in listener.json_lines() if line.get("entity") == "cube"]
            return [int(line["key"].removeprefix("key-")) if line["type"] == "event" else "R" for line in lines]
        eventually(lambda: self.announced in heard(), "the latest event")
        return heard()

    def await_log(self, text):
        eventually(lambda: any(text in broker.log() for broker in self.brokers), text)


class BrokerPair(Group):
    """Two brokers on a throw-away server of their own."""

    def __init__(self, case, **options):
        if not built_with_postgres():
            case.skipTest("this build has no PostgreSQL support")
        import postgres  # It needs a server to be installed.
        self.database = postgres.Server(case)
        super().__init__(case, self.database.url, self.database.url, **options)

    def roles(self):
        """The leader, the standby and the term, once both agree on them."""
        def agreed():
            for leader, standby in (self.brokers, self.brokers[::-1]):
                first, second = status_of(leader), status_of(standby)
                if ((first["role"], first["trouble"], second["role"]) == ("leader", "", "standby")
                        and first["term"] == second["term"] and leader.address in second["reason"]):
                    return leader, standby, first["term"]
            return None
        return eventually(agreed, "a leader and a standby")

    def within_a_term(self, check):
        """Calls `check(leader, standby, term)`. A loaded machine may fail over unasked; only then is it tried again."""
        for tries_left in reversed(range(5)):
            roles = self.roles()
            try:
                return check(*roles)
            except AssertionError:
                if not tries_left or self.roles() == roles:
                    raise


def await_fresh_again(listener):
    """For a listener that has been frozen or cut off, and is owed a reset."""
    eventually(lambda: any(line["entity"] == "cube" for line in listener.json_lines("reset")), "a reset")
    eventually(lambda: [True, *(line["fresh"] for line in listener.json_lines("fresh"))][-1], "freshness")
