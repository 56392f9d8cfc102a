"""What the tests of `wipecast relay --source` share: a broker with a guard, and a watched table."""

import json

from harness import Broker, eventually
from relay_harness import RelayCase


class SourceCase(RelayCase):
    MAX_LAG = "600ms"
    LEASE = "500ms"
    GUARDED = ("price",)

    def new_broker(self):
        config = self.folder() / "broker.toml"
        config.write_text(f'[[guard]]\nsource = "shop"\nentities = {json.dumps(self.GUARDED)}\n'
                          f'max-lag = "{self.MAX_LAG}"\n')
        return Broker(self, "--config", config, lease=self.LEASE)

    def watch_prices(self):
        self.install()
        self.sql("CREATE TABLE prices (item text PRIMARY KEY, cents int); INSERT INTO prices VALUES ('tea', 1);"
                 "SELECT wipecast.watch('prices', 'price', 'item')")

    def source(self, *words, url=None):
        relay = self.broker.start_cli("relay", url or self.url, "--source", "shop", *words)
        relay.await_log("relaying from")
        return relay

    def status(self):
        return json.loads(self.broker.cli("status", "--json").stdout)["sources"][0]

    def sync(self, entity="price"):
        """Waits until the source has vouched for all that is committed now."""
        eventually(lambda: self.broker.cli("sync", "--strict", entity).returncode == 0, "a watermark")

    def assert_not_vouched_for(self, entity="price"):
        done = self.broker.cli("sync", "--strict", entity)
        self.assertEqual(done.returncode, 3, done.stdout + done.stderr)

    def await_reason(self, text):
        eventually(lambda: text in self.status()["reason"], text)

    def resets(self, entity="price"):
        return sum(action == "reset" for _, action, _ in self.logged(entity))

    def assert_is_a_gap(self, statements):
        before = self.resets()
        self.sql(statements)
        self.sync()
        self.assertGreater(self.resets(), before)

    def assert_is_announced(self, table="prices"):
        key = self.sql(f"INSERT INTO {table} (item) VALUES ('k' || txid_current()) RETURNING item")
        self.sync()
        self.assertIn(("price", "create", key), self.logged("price"))
