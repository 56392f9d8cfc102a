"""One broker for all the tests of a process, and an entity for each test."""

import atexit
import functools
import itertools
import logging
import os
import subprocess
import sys
import textwrap
import threading
import time
import unittest
from concurrent.futures import Future
from pathlib import Path

import wipecast
import wipecast.testing

ROOT = Path(__file__).resolve().parents[3]
PATIENCE = 30
_entities = itertools.count()
logging.getLogger("wipecast").addHandler(logging.NullHandler())


@functools.cache
def broker():
    started = wipecast.testing.Broker(lease=2)
    atexit.register(started.stop)
    return started


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def in_thread(function, *arguments):
    outcome = Future()

    def run():
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def unreachable(key):
    raise AssertionError(f"{key!r} was loaded")


class Case(unittest.TestCase):
    def setUp(self):
        self.entity = f"entity-{next(_entities)}"

    def node(self, **options):
        node = broker().node(**options)
        self.addCleanup(node.close)
        return node

    def own_broker(self):
        """For a durable node, which would stay in the shared broker's receipts of the built-in entities."""
        started = wipecast.testing.Broker()
        self.addCleanup(started.stop)
        return started

    def cache(self, node=None, entity=None, **options):
        cache = wipecast.Cache(node or self.node(), entity or self.entity, **options)
        eventually(cache.fresh)
        return cache

    def start(self, script):
        """Runs Python on the script, which finds the address in BROKER and this test's entity in ENTITY."""
        source = f"BROKER, ENTITY = {broker().address!r}, {self.entity!r}\n" + textwrap.dedent(script)
        process = subprocess.Popen([sys.executable, "-B", "-X", "faulthandler", "-W", "ignore::DeprecationWarning",
                                    "-c", source], text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   env={**os.environ, "PYTHONUNBUFFERED": "1"})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def output_of(self, script):
        process = self.start(script)
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, err), (0, ""), out + err)
        return out.splitlines()
