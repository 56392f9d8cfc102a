"""What the tests of `wipecast relay` share: an open psql, and a case with a database and a broker."""

import json
import subprocess
import unittest

from harness import ENVIRONMENT, Broker, Case, eventually
from postgres import BIN, ForClass, Proxy, Server, sql, url_of


class Dialogue:
    """A program that answers each line that it is given with one line."""

    def __init__(self, case, command):
        self.process = case.enterContext(subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**ENVIRONMENT, "PGCLIENTENCODING": "UTF8"},
            encoding="utf-8"))
        case.addCleanup(self.process.kill)

    def read(self):
        line = self.process.stdout.readline()
        assert line, "it has ended"
        return line.rstrip("\n")

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.read()


class Session(Dialogue):
    """An open psql."""

    def __init__(self, case, url):
        super().__init__(case, [BIN / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", url])

    def run(self, statements):
        """Returns the lines that they printed."""
        lines = [self.ask(statements + ";\n\\echo done")]
        while lines[-1] != "done":
            lines.append(self.read())
        return lines[:-1]


def announcing(*keys, entity="cube"):
    return "".join(f"SELECT wipecast.announce('{entity}', 'update', '{key}');" for key in keys)


def updates(*keys, entity="cube"):
    return [(entity, "update", key) for key in keys]


class RelayCase(Case):
    """Each case has a broker of its own, and begins with no schema `wipecast` and no table."""

    server: Server

    def setUp(self):
        self.broker = self.new_broker()
        self.url = self.server.url
        self.session = Session(self, self.url)
        self.sql("SET client_min_messages = warning; DROP SCHEMA IF EXISTS wipecast, public CASCADE;"
                 "CREATE SCHEMA public; GRANT USAGE ON SCHEMA public TO PUBLIC")

    def new_broker(self):
        return Broker(self)

    def use_new_database(self, options):
        self.url = url_of(self.server.port, self.server.new_database(options))
        self.session = Session(self, self.url)

    def sql(self, statements):
        return "\n".join(self.session.run(statements)).strip()

    def assert_refused(self, statements, message, url=None):
        with self.assertRaisesRegex(AssertionError, message):
            sql(url or self.url, statements)

    def relay(self, *words, url=None):
        relay = self.broker.start_cli("relay", url or self.url, "--install", *words)
        relay.await_log("relaying from")
        return relay

    def install(self):
        self.assertEqual(self.relay().stop(), 0)

    def await_backlog(self, events, refused=0):
        eventually(lambda: self.sql("SELECT events, refused FROM wipecast.backlog") == f"{events}|{refused}",
                   f"a backlog of {events}")

    def await_claim(self):
        eventually(lambda: self.sql("SELECT bool_and(isfinite(due)) FROM wipecast.outbox") == "t", "the claim")

    def logged(self, *words):
        result = self.broker.cli("log", "--json", *words)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [(e["entity"], e["action"], e["key"]) for e in map(json.loads, result.stdout.split("\n")[:-1])]

    def relayed(self, *entity):
        """What the broker holds once the outbox is empty. A stalled machine may make the relay repeat itself."""
        self.await_backlog(0)
        return list(dict.fromkeys(self.logged(*entity)))

    def proxied_broker(self):
        proxy = Proxy(self, int(self.broker.address.rsplit(":", 1)[1]))
        return proxy, f"tcp://127.0.0.1:{proxy.port}"

    def relay_to(self, address):
        direct, self.broker.address = self.broker.address, address
        try:
            return self.relay()
        finally:
            self.broker.address = direct


def share_server(*settings):
    """For setUpModule: gives every RelayCase of the module one server."""
    class Module:
        enterClassContext, addClassCleanup = unittest.enterModuleContext, unittest.addModuleCleanup
    RelayCase.server = Server(ForClass(Module), settings=settings)
