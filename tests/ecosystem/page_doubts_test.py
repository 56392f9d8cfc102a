"""The status page says only what it knows, and sends only what it shows."""

import json
import urllib.request

from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from group import BrokerPair, get, status_of
from harness import Broker, eventually, reserve_port
from page_case import PageCase

LEASE = "500ms"
QUICK_POLLS = "const later = setTimeout; window.setTimeout = (work, ms) => later(work, ms / 10);"


def post(broker, *events):
    body = [{"entity": entity, "action": "update", "key": key} for entity, key in events]
    get(urllib.request.Request(broker.url + "/v1/events", json.dumps(body).encode()))


def logged(broker):
    return [(e["entity"], e["action"], e["key"]) for e in json.loads(get(broker.url + "/v1/recent"))["events"]][::-1]


def await_first_lease(broker):
    eventually(lambda: (status := status_of(broker))["uptime_ms"] > status["lease_ms"], "the first lease")


class PageDoubtsTest(PageCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": QUICK_POLLS})

    def open(self, *flags, **options):
        broker = Broker(self, *flags, lease=LEASE, **options)
        self.browser.get(broker.url)
        await_first_lease(broker)
        return broker

    def await_behind(self, expected):
        def behind():
            return dict(zip(*[iter(self.texts("#events td:is(:nth-child(4), :last-child)"))] * 2))
        eventually(lambda: expected.items() <= behind().items(), f"{expected} to be behind")

    def fill(self, **values):
        """Typing is slow, so only the last character of all is typed."""
        *_, last = values
        typed, values[last] = values[last][-1], values[last][:-1]
        self.browser.execute_script("for (const [name, value] of Object.entries(arguments[0])) "
                                    "document.getElementById(name.replace('_', '-')).value = value", values)
        self.element(last.replace("_", "-")).send_keys(typed)

    def freeze_two_and_announce(self, cluster, leader):
        """`cluster` starts clients. The nodes are query-1, frozen on cube, and the durable edge-1, frozen on page."""
        def listener(*words):
            node = cluster.start_cli("listen", "--json", *words)
            eventually(lambda: node.json_lines("ready"), "the listener")
            return node
        listener("cube", "--name", "awake")
        frozen = [listener("cube", "--name", "query-1"), listener("page", "--name", "edge-1", "--durable")]
        for node in frozen:
            node.freeze()
        post(leader, ("cube", "sales"), ("page", "/home"))
        return frozen

    def check_the_next_run(self, broker, frozen):
        self.await_behind({"sales": "unknown", "/home": "edge-1; others unknown"})
        self.await_text("#headline", "1 node absent")
        self.await_text("#events-note", "cannot name")
        frozen[1].thaw()
        self.await_text(".warn #why", "does not know whether other nodes missed 2 recent events")
        post(broker, ("cube", "later"))
        self.await_behind({"later": "nobody"})

    def test_a_restart_with_frozen_nodes(self):
        place = {"store": str(self.folder() / "log.db"), "listen": f"tcp://127.0.0.1:{reserve_port(self)}"}
        broker = self.open(**place)
        frozen = self.freeze_two_and_announce(broker, broker)
        self.await_behind({"sales": "query-1", "/home": "edge-1"})
        broker.stop()
        self.check_the_next_run(self.open(**place), frozen)

    def test_a_failover_with_frozen_nodes(self):
        pair = BrokerPair(self, lease=LEASE)
        frozen = self.freeze_two_and_announce(pair, pair.roles()[0])
        leader, standby, _ = pair.roles()
        self.browser.get(standby.url)
        self.await_text("#role", "standby")
        leader.stop()
        self.check_the_next_run(standby, frozen)

    def test_a_failing_node_that_is_started_again(self):
        broker = self.open()
        broken = self.folder() / "broken"

        def start():
            command = f"test ! -e {broken}"
            return [broker.start_cli("listen", "cube", "--json", "--name", "plain", "--exec", command),
                    broker.start_cli("listen", "page", "--json", "--name", "edge-1", "--durable", "--exec", command)]
        nodes = start()
        eventually(lambda: all(node.json_lines("ready") for node in nodes), "the listeners")
        broken.touch()
        post(broker, ("cube", "sales"))
        post(broker, ("page", "/home"))
        self.await_behind({"sales": "plain", "/home": "edge-1"})
        for node in nodes:
            node.stop()
        start()
        self.await_text("#nodes .good", "plain")
        self.await_behind({"sales": "unknown", "/home": "edge-1"})
        broken.unlink()
        self.await_behind({"sales": "unknown", "/home": "nobody"})

    def test_a_receipt_names_a_lost_node_and_a_slip_and_a_successor_is_told_apart(self):
        broker = self.open()
        broker.listener("query-1", "cube")
        edge = broker.listener("edge-1", "page", "--durable")
        broker.listener("query-187", "cube").process.kill()
        self.await_text("#headline", "1 node lost")
        edge.stop()
        for entity, receipt, text in [("cube", ".warn", "query-187 is lost, and has not applied it"),
                                      ("cbue", ".warn", 'nobody listens to "cbue"; did you mean "cube"?'),
                                      ("All", ".warn", 'did you mean "all"?'),
                                      ("page", ".bad", "edge-1 is absent: it is away")]:
            self.fill(entity=entity, key="missed " + entity + Keys.ENTER)
            self.await_text("#receipt" + receipt, text)
        self.assertNotIn("query-187", self.texts("#receipt")[0])

        broker.listener("query-187", "cube")
        self.fill(entity="cube", key="applied" + Keys.ENTER)
        self.await_text("#receipt.good", "2 nodes applied it")
        self.await_behind({"missed cube": "query-187 (earlier process)", "applied": "nobody"})
        self.fill(filter="187 ")
        self.assertEqual(self.texts("#nodes td:nth-child(-n+2)"),
                         ["query-187 (earlier process)", "lost", "query-187", "fresh"])
        self.assertRegex(broker.cli("status").stdout, r"query-187 \(earlier process\) +\S+ +lost")

    def test_the_search_finds_who_missed_a_key_far_back(self):
        broker = self.open()
        broker.listener("edge-1", "page", "--durable").stop()
        post(broker, ("page", "a+b \u202egpj.exe"), ("page", "187"), ("cube", "187"))
        # More than one request reads.
        for _ in range(3):
            post(broker, *[("page", f"{number:<8192}") for number in range(1000, 1100)])
        for entity, key, rows in [("page", "187 ", ["page", "187", "edge-1"]),
                                  ("cube", "", ["cube", "187", "nobody"]),
                                  ("", "a+b \u202egpj.exe", ["page", r"a+b \u202egpj.exe", "edge-1"])]:
            self.fill(sought_entity=entity, sought_key=key + Keys.ENTER)
            eventually(lambda: self.texts("#found td:nth-child(even)") == rows, f"{rows} to be found")
        self.fill(sought_entity="page", sought_key="18" + Keys.ENTER)
        self.await_text("#search-note", 'No event for page, key "18"')
        self.assertEqual(self.texts("#found td"), [])

    def test_the_form_sends_what_it_shows_once(self):
        broker = self.open()
        self.fill(entity="cube")
        Select(self.element("action")).select_by_visible_text("reset")
        # An unload handler keeps the page out of the back-forward cache, so that only its form is restored.
        self.browser.execute_script("addEventListener('unload', () => {}); window.before = true")
        self.browser.get(broker.url + "/healthz")
        self.browser.back()
        self.assertIsNone(self.browser.execute_script("return window.before"))
        self.assertEqual(self.element("action").get_property("value"), "update")
        self.fill(entity="cube", key="sales" + Keys.ENTER)
        self.await_text("#receipt", "Settled")
        self.assertRegex(self.texts("#receipt")[0], r'^\d\d:\d\d:\d\d · cube update "sales"\n')

        self.fill(key="clicked")
        ActionChains(self.browser).move_to_element(self.element("send")).perform()
        place = self.browser.execute_script("const {x, y} = arguments[0].getBoundingClientRect(); "
                                            "return {x: x + 9, y: y + 9}", self.element("send"))
        for count in 1, 2:
            for kind in "mousePressed", "mouseReleased":
                self.browser.execute_cdp_cmd("Input.dispatchMouseEvent",
                                             {"type": kind, "button": "left", "clickCount": count, **place})
            self.await_text("#receipt", '"clicked"\nSettled')

        self.fill(entity="project_schema" + Keys.ENTER)
        self.browser.switch_to.alert.dismiss()
        self.await_text("#receipt", "Cancelled")
        self.assertEqual(logged(broker), [("cube", "update", "sales"), ("cube", "update", "clicked")])

    def test_a_changed_token_asks_to_sign_in_again(self):
        token, host = self.folder() / "token", f"127.0.0.1:{reserve_port(self)}"

        def start(word):
            token.write_text(word)
            return Broker(self, "--http-token-file", token, lease=LEASE, http=host)
        broker = start("first-token")
        self.browser.get(f"http://any:first-token@{host}/")
        self.await_text("#headline", "No node holds a lease")
        broker.stop()
        start("second-token")
        self.await_text("#headline", "Sign in again")
        self.assertTrue(self.shown("sign-in"))
        self.assertEqual(self.element("sign-in").get_property("href"), f"http://{host}/")
        self.browser.get(f"http://any:second-token@{host}/")
        self.await_text("#headline", "No node holds a lease")
