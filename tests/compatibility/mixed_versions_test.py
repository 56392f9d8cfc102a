"""Nodes and commands of one version against a broker of the other, and the release's source against this tree."""

import re
import signal
from types import SimpleNamespace

from harness import Case, Program, eventually
from sqlite_shop import Shop
from versions import LEASE_SECONDS, NEW, OLD, RECOMPILED, changes, heard, output_of, run

ODD_KEY = 'sales/2024 "销售"\n\\'


class SharedBroker(Case):
    """One broker for a class, since each settles nothing in its first lease. So each case has its own entity."""

    @classmethod
    def setUpClass(cls):
        owner = SimpleNamespace(enterContext=cls.enterClassContext, addCleanup=cls.addClassCleanup)
        cls.address = cls.brokers.broker(owner).address


class Examples:
    def prices(self, text):
        path = self.folder() / "prices"
        path.write_text(text)
        return path

    def write(self, item):
        return output_of(self.clients.folder / "wait_for_receipt", self.address, "price", item)

    def test_a_cache_drops_the_key_that_changed_and_keeps_the_others(self):
        prices = self.prices("tea 3\nmilk 1\n")
        cache = self.clients.cache(self, self.address, prices)
        cache.await_hit("tea", 3)
        cache.await_hit("milk", 1)
        prices.write_text("tea 5\nmilk 2\n")
        self.assertEqual(self.write("tea"), "settled: 1 applied\n")
        self.assertEqual(cache.get("tea"), "tea=5 from the database")
        cache.await_hit("milk", 1)
        self.brokers.cli(self, self.address).json("reset", "price")
        self.assertEqual(cache.get("milk"), "milk=2 from the database")

    def test_a_listener_that_throws_is_given_the_event_again(self):
        prices = self.prices("tea 3\n")
        node = Program(self, [self.clients.folder / "own_state", self.address, "flaky", prices, "--fail-once"])
        eventually(lambda: "ready: tea=3" in node.out.read_text(), "the node")
        prices.write_text("tea 5\n")
        self.assertEqual(self.write("tea"), "settled: 1 applied\n")
        self.assertEqual(node.stop(), 0)
        self.assertEqual(node.out.read_text().splitlines()[-2:],
                         ["update tea FAILED, still: tea=3", "update tea: tea=5"])


class Commands:
    def setUp(self):
        self.cli = self.clients.cli(self, self.address)

    def test_nodes_of_both_versions_hear_each_event_and_reset_in_order(self):
        listeners = [version.cli(self, self.address).listener(name, "cube")
                     for name, version in (("old", OLD), ("new", NEW))]
        for words in (["announce", "cube", "create", ODD_KEY], ["reset", "cube"], ["announce", "cube", "drop", ""]):
            receipt = self.cli.json(*words)
            self.assertEqual([receipt[field] for field in ("state", "applied", "stragglers", "detailed")],
                             ["settled", 2, [], True])
        keys = [f"key-{number}" for number in range(3000)]
        self.assertEqual(self.cli.announce_many("cube", keys, "--min-nodes", "2", "--strict")["accepted"], len(keys))
        expected = [f"create {ODD_KEY}", "reset", "drop ", *(f"update {key}" for key in keys)]
        for listener in listeners:
            self.assertEqual(heard(listener, "cube", expected[-1]), expected)
        self.assertEqual(changes(self.cli.lines("log", "cube"), "cube"), expected)
        self.assertEqual([line["sequence"] for line in self.cli.lines("log", "cube", "--key", "key-0")], [2, 4])

    def test_a_node_and_an_observer_of_every_entity_hear_entities_that_are_new(self):
        listeners = [self.cli.listener("every"), self.cli.listener("tap", "--observe")]
        for entity in ("first", "second"):
            self.assertEqual(self.cli.json("announce", entity, "update", "a")["applied"], 1)
        self.assertEqual(self.cli.json("reset", "all")["applied"], 1)
        for listener in listeners:
            for entity in ("first", "second"):
                self.assertEqual(heard(listener, entity, "update a")[0], "update a")
            heard(listener, "all", "reset")
        self.assertEqual([(node["every_entity"], node["observer"]) for node in map(self.cli.node, ("every", "tap"))],
                         [(True, False), (True, True)])

    def test_status_shows_the_broker_and_its_nodes(self):
        self.cli.listener("query-1", "user", "order")
        before = self.cli.json("status")["broker"]
        self.cli.json("announce", "user", "update", "a")
        after, node = self.cli.json("status", "--check")["broker"], self.cli.node("query-1")
        self.assertEqual((after["role"], after["lease_ms"], after["events"], after["malformed"], after["refused"]),
                         ("leader", LEASE_SECONDS * 1000, before["events"] + 1, 0, 0))
        self.assertEqual((node["fresh"], node["lag_events"]), (True, 0))
        self.assertLessEqual({"order", "user"}, set(node["entities"]))
        self.assertRegex(self.cli.run("status").stdout, r"query-1 .* fresh ")
        self.assertIn('did you mean "user"?', self.cli.run("announce", "usre", "update", "a").stderr)

    def test_a_node_that_keeps_failing_is_reset_and_recorded(self):
        self.cli.listener("edge-1", "page", "--exec", '[ "$WIPECAST_TYPE" = reset ]')
        [straggler] = self.cli.json("announce", "page", "update", "/home")["stragglers"]
        self.assertEqual(straggler["node"], "edge-1")
        [failure] = eventually(lambda: [line for line in self.cli.lines("failures") if line["node"] == "edge-1"],
                               "the record")
        self.assertEqual([failure[field] for field in ("node", "entity", "key", "sequence", "attempts")],
                         ["edge-1", "page", "/home", 1, 3])
        self.assertIn("exited with status 1", failure["reason"])

    def test_a_frozen_node_is_fenced_and_named_and_then_catches_up(self):
        self.cli.listener("awake", "model")
        frozen = self.cli.listener("frozen", "model")
        frozen.freeze()
        receipt = self.cli.json("announce", "model", "update", "a")
        self.assertEqual((receipt["applied"], [(node["node"], node["outcome"]) for node in receipt["stragglers"]]),
                         (1, [("frozen", "fenced")]))
        self.assertEqual(self.cli.run("status", "--check").returncode, 3)
        self.assertEqual(self.cli.json("log", "model")["behind"], ["frozen"])
        frozen.thaw()
        eventually(lambda: {"update a", "reset"} & set(changes(frozen.json_lines(), "model")), "the node to catch up")
        eventually(lambda: self.cli.node("frozen")["fresh"], "freshness")

    def test_keys_admit_a_client_within_its_role(self):
        folder = self.folder()

        def keygen(name, role="listen"):
            return output_of(OLD.folder / "wipecast", "keygen", name, "--role", role, folder=folder)

        def client(name):
            return self.clients.cli(self, address, "--key-file", folder / f"{name}.key",
                                    "--broker-key", folder / "broker.pub")

        keygen("broker")
        keygen("stranger")
        allowed = folder / "allow.toml"
        allowed.write_text(keygen("reader") + keygen("admin", "admin"))
        address = self.brokers.broker(self, "--key-file", folder / "broker.key", "--allow", allowed).address
        listener = client("reader").listener("reader", "cube")
        for name, cause in (("reader", "may only listen"), ("stranger", "not on its allow-list")):
            def is_refused_with_the_cause():
                refused = client(name).run("announce", "cube", "update", "never", "--timeout", "1s")
                self.assertEqual(refused.returncode, 1)
                return cause in refused.stderr
            eventually(is_refused_with_the_cause, cause)
        client("admin").json("announce", "cube", "update", "a", "--wait", "accepted")
        self.assertEqual(heard(listener, "cube", "update a"), ["update a"])


class OldClientsOnANewBroker(Examples, Commands, SharedBroker):
    clients, brokers = OLD, NEW


class NewClientsOnAnOldBroker(Examples, Commands, SharedBroker):
    clients, brokers = NEW, OLD


class OldSourceOnNewHeaders(Examples, SharedBroker):
    clients, brokers = RECOMPILED, NEW

    def test_the_readme_example_runs_on_the_embedded_broker(self):
        address = Program(self, [RECOMPILED.folder / "embed"]).await_log(r"listening on (\S+)\n")[1]
        self.assertEqual(output_of(RECOMPILED.folder / "readme_example", address), "loaded sales\n")


class Guards(Case):
    def start(self, shop):
        self.broker = NEW.broker(self, *shop.flags(), lease="1s")
        self.old, self.new = (version.cli(self, self.broker.address) for version in (OLD, NEW))

    def start_old_listeners(self):
        """One names the entity, and one takes every entity. The entity has had no event, so its head is 0."""
        self.listeners = [self.old.start("listen", "--json", f"--name={name}", *entities)
                          for name, entities in (("named", ["price"]), ("every", []))]
        eventually(lambda: len(self.old.json("status")["nodes"]) == 2, "the nodes")

    def await_freshness(self, wanted):
        def is_fresh(listener):
            return [False, *(line.get("fresh", True) for line in listener.json_lines()
                             if line["type"] in ("ready", "fresh"))][-1]
        eventually(lambda: all(is_fresh(listener) == wanted for listener in self.listeners), f"fresh to be {wanted}")

    def assert_withheld(self, price):
        self.assertEqual(self.new.json("sync", "price")["code"], "source_lagging")
        self.assertEqual([self.cache.get("tea") for _ in range(3)], [f"tea={price} from the database"] * 3)
        self.await_freshness(False)
        self.assertEqual(self.old.run("status", "--check").returncode, 3)
        self.assertEqual(self.old.run("status").stdout.count('source "shop" has not vouched for "price"'), 3)

    def assert_fresh(self, price):
        self.await_freshness(True)
        self.cache.await_hit("tea", price)
        eventually(lambda: self.old.run("status", "--check").returncode == 0, "the check to pass")

    def test_old_nodes_are_fresh_only_while_the_source_vouches(self):
        shop = Shop(self)
        self.start(shop)
        self.start_old_listeners()
        self.assertEqual(self.new.json("sync", "price")["code"], "source_lagging")
        self.assertEqual([listener.json_lines("ready") for listener in self.listeners], [[], []])
        source = shop.source(self.broker)
        self.cache = shop.cache(self.broker, folder=OLD.folder)
        self.assert_fresh(3)
        source.freeze()
        shop.commit("tea", 5)
        self.assert_withheld(5)

        # The answer to a subscription is a grant too, and the head is above 0 by now.
        late = [self.old.start("listen", "--json", *entities) for entities in (["price"], [])]
        eventually(lambda: len(self.old.json("status")["nodes"]) == 5, "the late nodes")
        self.new.json("announce", "cube", "update", "a")
        heard(late[1], "cube", "update a")
        self.assertEqual([listener.json_lines("ready") for listener in late], [[], []])
        self.listeners += late
        source.thaw()
        self.assert_fresh(5)

    def test_a_guard_that_sighup_adds_reaches_old_nodes_that_are_fresh(self):
        shop = Shop(self)
        shop.config.write_text("")
        self.start(shop)
        self.start_old_listeners()
        self.cache = shop.cache(self.broker, folder=OLD.folder)
        self.assert_fresh(3)
        shop.guard()
        self.broker.process.send_signal(signal.SIGHUP)
        self.broker.await_log("reloaded the guards")
        self.assert_withheld(3)
        shop.source(self.broker)
        self.assert_fresh(3)

    def test_an_old_broker_refuses_sync_and_takes_the_events_of_a_source_that_warns(self):
        broker = OLD.broker(self)
        cli, shop = NEW.cli(self, broker.address), Shop(self)
        refused = cli.run("sync", "price")
        self.assertEqual((refused.returncode, refused.stderr.splitlines()[-1]),
                         (1, "wipecast: refused: the broker is too old for sync; upgrade it"))
        listener = cli.listener("query-1", "price")
        shop.source(broker).await_log("the broker is too old for guards")
        shop.commit("tea", 5)
        self.assertCountEqual(heard(listener, "price", "update tea"), ["reset", "update tea"])
        status = cli.json("status", "--check")
        self.assertEqual((status["sources"], status["broker"]["malformed"]), ([], 0))


class DurableNodes(Case):
    def test_an_old_broker_refuses_a_durable_node_and_forget_with_the_cause(self):
        cli = NEW.cli(self, OLD.broker(self).address)
        cli.start("listen", "cube", "--durable", "--name=edge").await_log("too old to keep durable nodes; upgrade it")
        refused = cli.run("forget", "edge")
        self.assertEqual(refused.returncode, 1)
        self.assertRegex(refused.stderr, "does not know that query|too old")
        self.assertEqual(cli.json("status")["nodes"], [])

    def test_old_clients_see_an_absent_node_as_fenced_and_not_fresh(self):
        address = NEW.broker(self, lease="1s").address
        old, new = OLD.cli(self, address), NEW.cli(self, address)
        edge = new.listener("edge", "cube", "--durable")
        eventually(lambda: old.run("status", "--check").returncode == 0, "the check to pass")
        self.assertEqual(edge.stop(), 0)

        receipt = old.json("announce", "cube", "update", "a")
        self.assertEqual([(node["node"], node["outcome"]) for node in receipt["stragglers"]], [("edge", "fenced")])
        self.assertIn("its cache may still be serving", receipt["stragglers"][0]["reason"])
        self.assertEqual(old.run("announce", "cube", "update", "b", "--strict").returncode, 3)
        self.assertEqual(old.run("status", "--check").returncode, 3)
        self.assertFalse(old.node("edge")["fresh"])
        self.assertEqual([line["behind"] for line in old.lines("log", "cube")], [["edge"], ["edge"]])


class Usage(Case):
    def test_every_released_command_and_flag_is_still_offered(self):
        def flags(version, program, *command):
            return set(re.findall(r"--[a-z][a-z-]+", output_of(version.folder / program, *command, "--help")))

        listed = run(OLD.folder / "wipecast", "--help").stdout.split("Commands:")[1].split("\n\n")[0]
        commands = re.findall(r"^  (\w+)", listed, re.MULTILINE)
        self.assertIn("announce", commands)
        for words in (["wipecast-broker"], ["wipecast"], *(["wipecast", command] for command in commands)):
            self.assertEqual(flags(OLD, *words) - flags(NEW, *words), set(), words)
