"""The metrics and the shipped alert rules, judged by Prometheus and promtool."""

import json
import re
import subprocess
import urllib.parse

from group import get
from harness import PATIENCE, ROOT, Broker, Case, Program, eventually
from sqlite_shop import Shop

RULES = ROOT / "broker" / "alerts.yml"


class PrometheusTest(Case):
    def promtool(self, *words: str, text: str = "") -> None:
        result = subprocess.run(["promtool", *words], input=text, capture_output=True, text=True, timeout=PATIENCE)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_each_rule_fires_for_its_trouble_only(self) -> None:
        self.promtool("test", "rules", str(ROOT / "tests" / "ecosystem" / "alerts_test.yml"))

    def test_the_metrics_are_well_formed_and_hold_all_that_the_rules_read(self) -> None:
        shop = Shop(self, source='a "shop" \\')
        broker = Broker(self, *shop.flags())
        self.promtool("check", "metrics", text=get(broker.url + "/metrics"))
        shop.cache(broker)
        eventually(lambda: 'entity="price"' in get(broker.url + "/metrics"), "the cache's counters")
        metrics = get(broker.url + "/metrics")
        self.promtool("check", "metrics", text=metrics)
        read = set(re.findall(r"wipecast_\w+", RULES.read_text()))
        self.assertTrue(read)
        self.assertLessEqual(read, set(re.findall(r"^wipecast_\w+", metrics, re.MULTILINE)))

    def test_an_alert_fires_while_a_node_is_frozen(self) -> None:
        broker = Broker(self)
        node = broker.listener("query-1", "cube")
        target = urllib.parse.urlsplit(broker.url).netloc
        config = self.folder() / "prometheus.yml"
        config.write_text(json.dumps({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "250ms"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "wipecast", "static_configs": [{"targets": [target]}]}]}))
        server = Program(self, ["prometheus", f"--config.file={config}", "--web.listen-address=127.0.0.1:0",
                                "--storage.tsdb.path=data"])
        api = "http://" + server.await_log(r'msg="Listening on" address=(\S+)')[1] + "/api/v1/"
        server.await_log("Server is ready")

        def firing() -> list[str]:
            alerts = json.loads(get(api + "alerts"))["data"]["alerts"]
            return [alert["labels"]["alertname"] for alert in alerts if alert["state"] == "firing"]

        eventually(lambda: json.loads(get(api + "query?query=wipecast_nodes"))["data"]["result"], "a scrape")
        self.assertEqual(firing(), [])
        node.freeze()
        eventually(lambda: firing() == ["WipecastNodeLost"], "the alert")
        node.thaw()
        eventually(lambda: not firing(), "the alert to end")
