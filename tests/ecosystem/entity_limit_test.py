"""A broker that has had 65,536 entities."""

import json
import urllib.request

from harness import PATIENCE, Broker, Case, eventually, reserve_port
from postgres import Server

LIMIT = 65536


def post(broker, entities, wait="accepted"):
    body = json.dumps([{"entity": entity, "action": "update", "key": "k"} for entity in entities]).encode()
    request = urllib.request.Request(f"{broker.url.rstrip('/')}/v1/events?wait={wait}", body,
                                     {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        return json.load(response)


def fill(broker, count):
    for first in range(0, count, 8192):
        post(broker, [f"e{number}" for number in range(first, min(first + 8192, count))], "settled")


def resets(listener):
    return {line["entity"] for line in listener.json_lines("reset")}


class EntityLimit(Case):
    def start(self, store):
        self.port = getattr(self, "port", None) or reserve_port(self)
        broker = Broker(self, "--retain", "16KiB", "--term", "1s", store=store, listen=f"tcp://127.0.0.1:{self.port}")
        eventually(lambda: broker.cli("status", "--check").returncode == 0, "a leader")
        return broker

    def last_sequence(self, broker, entity):
        self.assertEqual(broker.cli("announce", entity, "update", "last").returncode, 0)
        return json.loads(broker.cli("log", "--json", entity).stdout.splitlines()[-1])["sequence"]

    def forgets_and_resets(self, store):
        broker = self.start(store)
        named, returning = broker.listener("named", "gone"), broker.listener("returning", "back")
        every, present = broker.listener("every"), broker.listener("present", "kept")
        post(broker, ["gone", "back", "kept"], "settled")
        for listener in named, returning, every:
            listener.freeze()
        eventually(lambda: broker.log().count("lost node") == 3, "the loss of three nodes")
        post(broker, ["gone", "brief"])
        before = self.last_sequence(broker, "back")
        fill(broker, LIMIT - 4)

        self.assertEqual(self.last_sequence(broker, "new"), 1)
        self.assertEqual(self.last_sequence(broker, "newer"), before + 1)
        broker.stop()
        broker = self.start(store)
        self.assertGreater(self.last_sequence(broker, "back"), before)
        for listener, entity in (named, "gone"), (returning, "back"), (every, "all"):
            listener.thaw()
            eventually(lambda: entity in resets(listener), f"a reset of {entity}")
        self.assertEqual(self.last_sequence(broker, "kept"), 2)
        eventually(lambda: len(present.json_lines("event")) == 2, "the event")
        self.assertEqual(resets(present), set())

    def test_idle_entities_are_forgotten_on_sqlite_and_whoever_was_away_is_reset(self):
        self.forgets_and_resets(str(self.folder() / "log.db"))

    def test_the_same_on_postgresql(self):
        self.forgets_and_resets(Server(self).url)

    def test_status_does_not_call_a_node_fresh_whose_subscription_is_refused(self):
        broker = Broker(self)
        fill(broker, LIMIT)
        listener = broker.start_cli("listen", "--name", "late", "one-more")
        listener.await_log("refused a subscription")

        status = broker.cli("status", "--check", "--json")
        self.assertEqual(status.returncode, 3)
        node = json.loads(status.stdout)["nodes"][0]
        self.assertFalse(node["fresh"])
        self.assertIn('no room for entity "one-more"', node["reason"])
