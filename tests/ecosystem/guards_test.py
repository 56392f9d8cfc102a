"""Guards as an operator meets them: the configuration, SIGHUP, `sync`, `status` and the metrics."""

import json
import os
import re
import signal
import threading

from group import get
from harness import Broker, Case, eventually
from sqlite_shop import Shop


class GuardCase(Case):
    def setUp(self):
        self.shop = Shop(self)
        self.broker = Broker(self, *self.shop.flags())

    def status(self):
        return json.loads(self.broker.cli("status", "--json").stdout)

    def metric(self, name):
        found = re.search(rf"^wipecast_{re.escape(name)} (\S+)$", get(self.broker.url + "/metrics"), re.MULTILINE)
        return found and float(found[1])


class Sources(GuardCase):
    def reload(self):
        """What the broker logs for a SIGHUP."""
        before = len(self.broker.log())
        self.broker.process.send_signal(signal.SIGHUP)
        eventually(lambda: re.search("(reloaded the|keeping the old) guards.*\n", self.broker.log()[before:]), "SIGHUP")
        return self.broker.log()[before:]

    def guards(self):
        return [(source["name"], source["entities"], source["max_lag_ms"]) for source in self.status()["sources"]]

    def test_sighup_replaces_the_guards_unless_the_file_is_bad(self):
        self.assertEqual(self.guards(), [("shop", ["price"], 1000)])
        self.shop.guard(entities=["user", "pr*"], max_lag="5s")
        logged = self.reload()
        self.assertIn('"price" is no longer guarded by source "shop"', logged)
        self.assertIn('"pr*" guards only an entity of that very name', logged)
        self.shop.guard(max_lag="soon")
        self.assertIn("broker.toml, line 4: max-lag", self.reload())
        self.shop.config.unlink()
        self.assertIn("keeping the old guards", self.reload())
        self.assertEqual(self.guards(), [("shop", ["pr*", "user"], 5000)])
        self.shop.config.write_text("")
        self.reload()
        self.assertEqual(self.guards(), [])

    def test_a_configuration_from_a_pipe_keeps_its_guards(self):
        pipe = self.folder() / "pipe"
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_text, args=[self.shop.config.read_text()], daemon=True).start()
        self.broker = Broker(self, "--config", pipe)
        self.assertIn("cannot be read again", self.reload())
        self.assertEqual(self.guards(), [("shop", ["price"], 1000)])

    def test_status_and_the_metrics_follow_a_source_with_no_node_listening(self):
        reason = 'source "shop" has not vouched for "price": no process serves it'
        checked = self.broker.cli("status", "--check")
        self.assertEqual((checked.returncode, checked.stderr), (3, f"wipecast: --check: {reason}\n"))
        self.assertRegex(checked.stdout, rf"\nshop +lagging .* 1s +0 +\(none\) +price +price +{reason}\n")
        self.assertEqual(self.metric('source_withheld_entities{source="shop"}'), 1)

        source = self.shop.source(self.broker)
        eventually(lambda: re.search(r"\nshop +current .* sqlite-source +price\n", self.broker.cli("status").stdout),
                   "the source")
        eventually(lambda: self.broker.cli("status", "--check").returncode == 0, "the check to pass")
        for name, value in ("withheld_entities", 0), ("processes", 1), ("max_lag_seconds", 1), ("backlog", 0):
            eventually(lambda: self.metric(f'source_{name}{{source="shop"}}') == value, name)

        source.freeze()
        eventually(lambda: self.metric('source_lag_seconds{source="shop"}') > 1, "the lag to grow")
        [shown] = self.status()["sources"]
        self.assertEqual(shown["withheld"], ["price"])
        self.assertGreaterEqual(shown["lag_ms"], 1000)

    def test_no_read_is_stale_after_a_sync_whether_or_not_the_source_lives(self):
        source = self.shop.source(self.broker)
        cache = self.shop.cache(self.broker)
        cache.await_hit("tea", 3)
        self.shop.commit("tea", 4)
        done = self.broker.cli("sync", "price", "--strict")
        self.assertEqual(cache.get("tea"), "tea=4 from the database")
        self.assertEqual(done.returncode, 0, done)
        self.assertRegex(done.stdout, r"^settled in \S+: 1 applied\n$")

        cache.await_hit("tea", 4)
        source.stop()
        self.shop.commit("tea", 5)
        done = self.broker.cli("sync", "price")
        self.assertEqual([cache.get("tea"), cache.get("tea")], ["tea=5 from the database"] * 2)
        self.assertEqual(done.returncode, 0, done)
        self.assertIn("0 applied, 1 fenced", done.stdout)
        self.assertIn('warning: source "shop" has not vouched', done.stderr)
        strict = self.broker.cli("sync", "price", "--strict", "--json")
        receipt = json.loads(strict.stdout)
        self.assertEqual((strict.returncode, receipt["state"], receipt["code"]), (3, "settled", "source_lagging"))

    def test_a_sync_that_is_refused_late_or_interrupted_exits_1(self):
        self.broker = Broker(self, *self.shop.flags(), lease="1h")  # Nothing settles during the first lease.
        for words, state, code, cause in [(["price", "cube"], "refused", "unguarded", 'no guard for "cube"'),
                                          (["price", "--timeout=1s"], "queued", "timed_out", "not settled within 1s")]:
            done = self.broker.cli("sync", "--json", *words)
            receipt = json.loads(done.stdout)
            self.assertEqual((done.returncode, receipt["state"], receipt["code"]), (1, state, code))
            self.assertIn(cause, done.stderr)
        waiting = self.broker.start_cli("sync", "price", "--timeout=1h")
        waiting.await_log("waiting: ")
        self.assertEqual(waiting.stop(), 1)
        self.assertIn("interrupted", waiting.log())


class Caches(GuardCase):
    def test_counters_reach_status_and_the_metrics_and_outlast_their_node(self):
        self.shop.source(self.broker)
        for hits in 1, 2:
            cache = self.shop.cache(self.broker)
            cache.await_hit("tea", 3)
            eventually(lambda: self.metric('cache_hits_total{entity="price"}') == hits, "the hit")
            [counters] = self.status()["nodes"][0]["caches"]
            self.assertEqual((counters["entity"], counters["hits"]), ("price", 1))
            self.assertRegex(self.broker.cli("status").stdout,
                             r"\nCACHE +NODE +HIT RATE +HITS .*\nprice +cache +\S+% +1 ")
            cache.process.stdin.close()
            eventually(lambda: not self.status()["nodes"], "the node to leave")
            self.assertEqual(self.metric('cache_hits_total{entity="price"}'), hits)
            self.assertEqual(self.metric('cache_entries{entity="price"}'), 0)
