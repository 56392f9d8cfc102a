"""How receipts, `status`, `log` and the metrics show a durable node that is away."""

import json

from group import get
from harness import eventually
from http_test import SYNC, DescribedCase, event
from sqlite_shop import Shop


class AbsenceTest(DescribedCase):
    def test_every_receipt_and_report_names_it_until_it_is_back(self):
        shop = Shop(self)
        self.start(*shop.flags())
        shop.source(self.broker)
        edge = self.broker.listener("edge-1", "price", "--durable")
        cli = self.broker.cli
        eventually(lambda: cli("status", "--check").returncode == 0, "freshness")
        self.assertIn("\nwipecast_absent_nodes 0\n", get(self.broker.url + "/metrics"))
        edge.stop()

        for words in ["announce", "price", "update", "tea"], ["sync", "price"], ["reset", "price"]:
            done = cli(*words)
            self.assertEqual(done.returncode, 0, done)
            self.assertRegex(done.stdout, r"0 applied, 1 absent\n +edge-1 +absent +it is away, and its cache may")
            [named] = json.loads(cli(*words, "--json").stdout)["stragglers"]
            self.assertEqual((named["node"], named["outcome"], named["absent"]), ("edge-1", "fenced", True))
            strict = cli(*words, "--strict")
            self.assertEqual(strict.returncode, 3)
            self.assertIn("--strict: edge-1 is absent", strict.stderr)
        for path, query, body in ("/v1/events", "?wait=settled", event("tea", "price")), ("/v1/sync", "", SYNC):
            [named] = self.described("post", path, query, body)[1]["stragglers"]
            self.assertEqual((named["node"], named["absent"]), ("edge-1", True))
        self.assertEqual(cli("announce", "other", "update", "tea", "--strict").returncode, 0)

        status = cli("status", "--check")
        self.assertEqual(status.returncode, 3)
        self.assertIn("edge-1 is absent", status.stderr)
        self.assertRegex(status.stdout, r"(?s)edge-1 \(durable\) +\S+ +absent .*wipecast forget")
        self.assertRegex(cli("log", "price", "--key", "tea").stdout, r"update +tea .* edge-1\n")
        self.assertTrue(self.described("get", "/v1/status")[1]["nodes"][0]["absent"])
        self.assertIn("\nwipecast_absent_nodes 1\n", get(self.broker.url + "/metrics"))

        self.broker.listener("edge-1", "price", "--durable")
        eventually(lambda: cli("status", "--check").returncode == 0, "its return")
        eventually(lambda: "edge-1" not in cli("log", "price").stdout, "it to catch up")

    def test_one_that_runs_but_cannot_clear_its_cache_is_counted_for_the_alert(self):
        self.start()
        self.broker.listener("edge-1", "price", "--durable", "--exec", "true").stop()
        self.broker.cli("announce", "price", "update", "tea")
        self.broker.start_cli("listen", "price", "--name=edge-1", "--durable", "--exec", "false").await_log("threw")
        [node] = json.loads(self.broker.cli("status", "--json").stdout)["nodes"]
        self.assertFalse(node["absent"])
        eventually(lambda: "\nwipecast_absent_nodes 1\n" in get(self.broker.url + "/metrics"), "the count")
