"""A PostgreSQL store and an outbox that the released programs wrote, and both versions sharing them."""

import postgres
import upgrade
from harness import Case, eventually
from postgres import sql
from versions import NEW, OLD, changes, free_address, heard


class SharedServer(Case):
    @classmethod
    def setUpClass(cls):
        cls.server = postgres.Server(postgres.ForClass(cls))

    def setUp(self):
        self.store = self.url = postgres.url_of(self.server.port, self.server.new_database())


class Store(upgrade.Upgrade, SharedServer):
    def test_leadership_passes_from_old_to_new_and_back_without_a_reset(self):
        first, second = free_address(self), free_address(self)
        old_cli, new_cli = (version.cli(self, f"{first},{second}") for version in (OLD, NEW))

        def start(version, address, saying):
            broker = version.broker(self, store=self.url, address=address)
            broker.await_log(saying)
            return broker

        def announce(key):
            old_cli.json("announce", "cube", "update", key, "--wait", "accepted")

        old = start(OLD, first, "leading in term")
        listeners = [old_cli.listener("old", "cube"), new_cli.listener("new", "cube")]
        history = old_cli.json("status")["broker"]["history"]
        new = start(NEW, second, "standing by")
        announce("under old")
        self.assertEqual(old.stop(), 0)
        announce("under new")
        start(OLD, first, "standing by")
        announce("beside an old standby")
        new.process.kill()
        announce("under old again")

        expected = [f"update {key}" for key in ("under old", "under new", "beside an old standby", "under old again")]
        for listener in listeners:
            self.assertEqual(heard(listener, "cube", expected[-1]), expected)
        self.assertEqual(changes(new_cli.lines("log"), "cube"), expected)
        self.assertEqual(new_cli.json("status")["broker"]["history"], history)


class Outbox(SharedServer):
    """Each case begins with an outbox of the released relay, which has rows, watches and a writer with few rights."""

    WAITING = {"price": {"create tea", "create milk", "update tea"}, "sale": {"create 1"},
               "cube": {"drop 销售", "reset"}}

    def setUp(self):
        super().setUp()
        self.address = NEW.broker(self).address
        self.assertEqual(self.relay(OLD, "--install").stop(), 0)
        self.writer = "writer_" + sql(self.url, "SELECT current_database()")
        sql(self.url, f"""
            CREATE TABLE prices (item text PRIMARY KEY, cents int);
            CREATE TABLE sales (id int) PARTITION BY RANGE (id);
            CREATE TABLE early_sales PARTITION OF sales FOR VALUES FROM (0) TO (100);
            SELECT wipecast.watch('prices', 'price', 'item'), wipecast.watch('sales', 'sale', 'id');
            CREATE ROLE {self.writer};
            GRANT ALL ON prices, sales TO {self.writer};
            GRANT USAGE ON SCHEMA wipecast TO {self.writer};
            GRANT EXECUTE ON FUNCTION wipecast.announce, wipecast.announce_reset TO {self.writer}""")
        self.write("""
            INSERT INTO prices VALUES ('tea', 3), ('milk', 1);
            UPDATE prices SET cents = 5 WHERE item = 'tea';
            INSERT INTO sales VALUES (1);
            SELECT wipecast.announce('cube', 'drop', '销售'), wipecast.announce_reset('cube')""")

    def write(self, statements):
        sql(self.url, f"SET ROLE {self.writer}; {statements}")

    def relay(self, version, *flags, address=None):
        relay = version.cli(self, address or self.address).start("relay", self.url, *flags)
        relay.await_log("relaying from")
        return relay

    def upgrade(self):
        """Its relay finds no broker, so the rows stay."""
        self.assertEqual(self.relay(NEW, "--install", address=free_address(self)).stop(), 0)
        self.assertEqual(sql(self.url, "SELECT events FROM wipecast.backlog"), "6")

    def relayed(self):
        """As sets, since a relay may repeat and reorder."""
        eventually(lambda: sql(self.url, "SELECT events FROM wipecast.backlog") == "0", "an empty outbox")
        log = NEW.cli(self, self.address).lines("log")
        return {line["entity"]: set(changes(log, line["entity"])) for line in log}

    def assert_rows_and_watches_are_relayed(self):
        self.assertEqual(self.relayed(), self.WAITING)
        self.write("""
            UPDATE prices SET item = 'oat milk' WHERE item = 'milk';
            DELETE FROM sales;
            TRUNCATE prices;
            SELECT wipecast.announce('cube', 'update', 'later')""")
        sql(self.url, """
            SELECT wipecast.unwatch('prices', 'price'), wipecast.watch('prices', 'cents', 'cents');
            INSERT INTO prices VALUES ('rum', 9)""")
        later = {"price": {"drop milk", "create oat milk", "reset"}, "sale": {"drop 1"}, "cube": {"update later"},
                 "cents": {"create 9"}}
        self.assertEqual(self.relayed(), {entity: later[entity] | self.WAITING.get(entity, set()) for entity in later})

    def test_the_new_relay_drains_it_as_it_is(self):
        def schema():
            dump = postgres.run("pg_dump", "--schema-only", "--schema=wipecast", self.url)
            return [line for line in dump.splitlines() if not line.startswith("\\")]  # Those hold a random key.
        before = schema()
        self.relay(NEW)
        self.assert_rows_and_watches_are_relayed()
        self.assertEqual(schema(), before)

    def test_the_new_relay_upgrades_it_with_its_rows_and_watches(self):
        self.upgrade()
        self.relay(NEW)
        self.assert_rows_and_watches_are_relayed()

    def test_the_old_relay_drains_it_after_the_upgrade(self):
        self.upgrade()
        self.relay(OLD, "--install")
        self.assert_rows_and_watches_are_relayed()

    def test_an_old_relay_that_is_running_goes_on_through_the_upgrade(self):
        self.relay(OLD)
        self.assertEqual(self.relayed(), self.WAITING)
        self.assertEqual(self.relay(NEW, "--install").stop(), 0)
        self.assert_rows_and_watches_are_relayed()

    def test_a_new_relay_vouches_for_it_as_it_is_beside_an_old_relay(self):
        config = self.folder() / "broker.toml"
        config.write_text('[[guard]]\nsource = "shop"\nentities = ["price"]\n')
        self.address = NEW.broker(self, "--config", config, lease="1s").address
        cli = NEW.cli(self, self.address)
        self.relay(OLD)
        self.relay(NEW, "--source", "shop")
        for key in range(10):
            self.write(f"INSERT INTO prices VALUES ('{key}')")
            eventually(lambda: cli.run("sync", "--strict", "price").returncode == 0, "a watermark")
            self.assertIn(f"create {key}", changes(cli.lines("log"), "price"))

    def test_the_new_relay_feeds_an_old_broker(self):
        self.address = OLD.broker(self).address
        self.relay(NEW, "--install")
        self.assert_rows_and_watches_are_relayed()
