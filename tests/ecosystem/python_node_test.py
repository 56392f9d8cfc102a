"""The protocol's second implementation, which shares no code with the library, against the real broker."""

import json
import sys

from group import BrokerPair
from harness import PROGRAMS, ROOT, Broker, Case, Program, eventually


class PythonNode(Program):
    def __init__(self, case, brokers, *words):
        addresses = ",".join(broker.address for broker in brokers)
        super().__init__(case, [sys.executable, "-B", ROOT / "tests/ecosystem/python_node.py", addresses, "cube",
                                *words])

    def story(self):
        """Its keys, resets of `cube` and changes of freshness, in order."""
        return [line.get("key", line.get("fresh", line["type"])) for line in self.json_lines()
                if line.get("entity", "cube") == "cube"]

    def await_end(self, *end):
        eventually(lambda: self.process.poll() is not None or self.story()[-len(end):] == list(end), end)
        assert self.process.poll() is None, self.log()

    def keys(self):
        return [line["key"] for line in self.json_lines("event")]


class PythonNodeTest(Case):
    def join(self, *brokers):
        node = PythonNode(self, brokers)
        node.await_end(True)
        return node

    def announce(self, broker, *words):
        done = broker.cli("announce", "--json", *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)

    def restart(self, broker, store, *flags):
        broker.process.kill()
        broker.process.wait()
        again = Program(self, [PROGRAMS / "wipecast-broker", "--listen", broker.address, "--events",
                               "tcp://127.0.0.1:0", "--http", "off", "--lease", "1s", "--store", store, *flags])
        again.await_log("listening on")

    def test_it_applies_a_file_in_order_and_the_receipt_counts_it(self):
        broker = Broker(self, lease="2s")
        node = self.join(broker)
        # The first two differ inside a character.
        keys = ["销售/一", "销售/丁", "销售", "", "x" * 8192, *(f"销售/größe/{n}" for n in range(5000))]
        events = [("cube", ("create", "update", "drop")[n % 3], key) for n, key in enumerate(keys)]
        file = self.folder() / "events.jsonl"
        file.write_text("".join(json.dumps(dict(zip(("entity", "action", "key"), e))) + "\n" for e in events))
        self.announce(broker, "cube_desc", "update", "not subscribed")
        receipt = self.announce(broker, "--file", file)
        self.assertEqual((receipt["state"], receipt["applied"], receipt["stragglers"]), ("settled", 1, []))
        self.assertEqual([(e["entity"], e["action"], e["key"]) for e in node.json_lines("event")], events)

        self.assertEqual(broker.cli("reset", "cube").returncode, 0)
        self.assertIn("reset", node.story()[len(keys):])

        self.assertEqual(node.stop(), 0)
        self.assertEqual(self.announce(broker, "cube", "drop", "after its goodbye")["stragglers"], [])

    def test_its_announcements_are_heard_and_settle(self):
        broker = Broker(self)
        listener = broker.listener("query-1", "route")
        keys = [f"路/{n}" for n in range(150)]
        node = PythonNode(self, [broker], *(word for key in keys for word in ("--announce", "route", "drop", key)))
        eventually(lambda: len(node.json_lines("receipt")) == len(keys) == len(listener.json_lines("event")), "all")
        self.assertEqual({(r["state"], r["applied"]) for r in node.json_lines("receipt")}, {("settled", 1)})
        self.assertEqual([(e["action"], e["key"], e["origin"]) for e in listener.json_lines("event")],
                         [("drop", key, "python-node") for key in keys])

    def test_frozen_it_is_fenced_and_then_catches_up(self):
        broker = Broker(self)
        node = self.join(broker)
        node.freeze()
        receipt = self.announce(broker, "cube", "update", "sales")
        self.assertEqual([(s["node"], s["outcome"]) for s in receipt["stragglers"]], [("python-node", "fenced")])
        node.thaw()
        eventually(lambda: False in node.story() and node.story()[-1] is True, "it to lapse and recover")
        self.assertEqual(node.keys(), ["sales"])

    def test_it_is_not_fresh_while_the_broker_is_frozen(self):
        broker = Broker(self)
        node = self.join(broker)
        broker.freeze()
        node.await_end(False)
        broker.thaw()
        node.await_end(False, True)
        self.assertEqual(node.story().count("reset"), 1)

    def test_a_restart_replays_what_it_missed(self):
        store = self.folder() / "log.db"
        broker = Broker(self, store=store)
        node = self.join(broker)
        self.announce(broker, "cube", "update", "before", "--wait", "accepted")
        eventually(node.keys, "the first event")
        node.freeze()
        self.restart(broker, store)
        self.announce(broker, "cube", "update", "missed", "--wait", "accepted")
        node.thaw()
        eventually(lambda: node.keys() == ["before", "missed"], "the replay")
        self.assertEqual(node.story().count("reset"), 1)

    def test_it_is_reset_when_the_log_no_longer_holds_what_it_missed(self):
        store = self.folder() / "log.db"
        broker = Broker(self, store=store)
        node = self.join(broker)
        node.freeze()
        self.restart(broker, store, "--retain", "1MiB")
        file = self.folder() / "events.jsonl"
        file.write_text("".join(json.dumps({"entity": "cube", "action": "drop", "key": f"{n:<8192}"}) + "\n"
                                for n in range(300)))
        self.announce(broker, "--file", file, "--wait", "accepted")
        node.thaw()
        eventually(lambda: node.story().count("reset") == 2, "the reset")
        self.announce(broker, "cube", "update", "later", "--wait", "accepted")
        eventually(lambda: "later" in node.keys(), "the later event")
        self.assertEqual([s for s in node.story() if isinstance(s, str)], ["reset", "reset", "later"])

    def test_a_new_history_resets_it_before_any_event(self):
        broker = Broker(self)
        node = self.join(broker)
        self.announce(broker, "cube", "update", "old", "--wait", "accepted")
        eventually(node.keys, "the first event")
        self.restart(broker, "memory")
        eventually(lambda: node.story().count("reset") == 2, "the reset")
        self.announce(broker, "cube", "update", "new", "--wait", "accepted")
        eventually(lambda: "new" in node.keys() and [s for s in node.story() if isinstance(s, bool)][-1], "freshness")
        self.assertEqual([s for s in node.story() if isinstance(s, str)], ["reset", "old", "reset", "new"])
        self.assertEqual([e["sequence"] for e in node.json_lines("event")], [1, 1])

    def test_it_passes_over_a_standby_or_waits_for_it_and_follows_a_failover(self):
        pair = BrokerPair(self)
        leader, standby, _ = pair.roles()
        waiting, following = PythonNode(self, [standby]), self.join(standby, leader)
        both = ("--broker", f"{leader.address},{standby.address}", "--wait", "accepted", "--timeout", "25s")
        self.announce(leader, "cube", "update", "before", *both)
        eventually(following.keys, "the first event")
        leader.freeze()  # Not killed: another test could then be given its port.
        self.announce(standby, "cube", "update", "after", *both)
        eventually(lambda: "after" in following.keys(), "the later event")
        self.assertEqual([s for s in following.story() if isinstance(s, str)], ["reset", "before", "after"])
        eventually(lambda: True in waiting.story(), "the node that knows only the standby to be fresh")
