"""What must hold when a new broker takes the place of an old one, whatever the store."""

from harness import ANY_PORT, eventually
from versions import NEW, OLD, changes, free_address, heard, run

KEYS = [f"销售 {number}" for number in range(3000)]


def records(cli):
    """All that the store keeps and a client can see. Who is behind is not kept."""
    log = [{field: value for field, value in line.items() if not field.startswith("behind")}
           for line in cli.lines("log")]
    return cli.json("status")["broker"]["history"], log, cli.lines("failures")


class Upgrade:
    """For a case that has `self.store`."""

    def replace(self, stop):
        address = free_address(self)
        old = OLD.broker(self, "--retry-limit", "1", store=self.store, address=address)
        cli = OLD.cli(self, address)
        prices = self.folder() / "prices"
        prices.write_text("tea 3\nmilk 1\n")
        cache, listener = OLD.cache(self, address, prices), cli.listener("query-1", "cube")
        failing = cli.listener("edge-1", "page", "--exec", '[ "$WIPECAST_TYPE" = reset ]')
        cli.announce_many("cube", KEYS)
        for words in (["announce", "page", "drop", "/home"], ["reset", "user"], ["announce", "user", "create", ""]):
            cli.json(*words)
        eventually(lambda: cli.lines("failures"), "the failure")
        failing.stop()
        cache.await_hit("tea", 3)
        cache.await_hit("milk", 1)
        history, log, failures = before = records(cli)
        self.assertEqual((len(log), len(failures)), (len(KEYS) + 3, 1))

        stop(old)
        new = NEW.broker(self, store=self.store, address=address)
        self.assertEqual(records(cli), before)

        prices.write_text("tea 5\nmilk 2\n")
        cli.json("announce", "price", "update", "tea")
        cache.await_hit("tea", 5)
        cache.await_hit("milk", 1)  # A reset would have dropped it.
        cli.json("announce", "cube", "drop", "after")
        self.assertEqual(heard(listener, "cube", "drop after"), [*(f"update {key}" for key in KEYS), "drop after"])
        self.assertEqual(listener.json_lines("event")[-1]["sequence"], len(KEYS) + 1)

        after = records(cli)
        self.assertEqual((after[0], after[1][:len(log)], changes(after[1], "price")), (history, log, ["update tea"]))
        self.assertEqual(new.stop(), 0)
        NEW.broker(self, store=self.store, address=address)
        self.assertEqual(records(cli), after)

    def test_after_a_planned_stop_the_store_opens_whole_and_no_node_is_reset(self):
        self.replace(lambda broker: self.assertEqual(broker.stop(), 0))

    def test_after_a_crash_the_store_opens_whole_and_no_node_is_reset(self):
        self.replace(lambda broker: (broker.process.kill(), broker.process.wait()))

    def test_the_old_broker_refuses_a_store_with_a_durable_node_rather_than_forget_it(self):
        new = NEW.broker(self, store=self.store, lease="300ms")
        NEW.cli(self, new.address).listener("edge", "cube", "--durable").stop()
        self.assertEqual(new.stop(), 0)
        old = run(OLD.folder / "wipecast-broker", "--listen", ANY_PORT, "--events", ANY_PORT, "--http", "off",
                  "--store", self.store)
        self.assertEqual(old.returncode, 1)
        self.assertRegex(old.stderr, "format (version )?3")

    def test_an_entity_whose_events_were_all_trimmed_keeps_its_sequence(self):
        old = OLD.broker(self, "--retain", "1MiB", store=self.store, lease="100ms")
        cli = OLD.cli(self, old.address)
        cli.announce_many("cube", ["a", "b"])

        def is_trimmed():
            cli.announce_many("filler", ["x" * 8000] * 100)
            return not cli.lines("log", "cube")
        eventually(is_trimmed, "the log to be trimmed")
        history = cli.json("status")["broker"]["history"]
        self.assertEqual(old.stop(), 0)

        cli = OLD.cli(self, NEW.broker(self, store=self.store).address)
        cli.json("announce", "cube", "update", "c", "--wait", "accepted")
        self.assertGreater(cli.json("log", "cube")["sequence"], 2)
        self.assertEqual(cli.json("status")["broker"]["history"], history)
