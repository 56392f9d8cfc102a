"""The status page in Chromium, against a real broker and real nodes."""

import signal

from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from group import BrokerPair
from harness import Broker, eventually
from page_case import PageCase
from sqlite_shop import Shop

MARKUP = "<script>window.ran=1</script><img src=x onerror=window.ran=1>"


class PageTest(PageCase):
    def setUp(self) -> None:
        self.broker = Broker(self)

    def test_it_follows_a_frozen_node_and_a_dead_broker_without_a_reload(self) -> None:
        self.broker.listener("query-1", "cube")
        node = self.broker.listener("query-2", "cube")
        self.browser.get(self.broker.url)
        self.await_text("#headline", "All 2 nodes are fresh")
        self.browser.execute_script("document.querySelector('#nodes').parentNode.focus();"
                                    "getSelection().selectAllChildren(document.querySelector('#nodes td div'))")
        node.freeze()
        self.await_text("#headline", "1 node lost")
        self.await_text("#why", "query-2")
        self.assertEqual(self.texts("#nodes td:nth-child(-n+2)"), ["query-2", "lost", "query-1", "fresh"])
        node.thaw()
        self.await_text("#headline", "All 2 nodes are fresh")
        self.assertEqual(self.browser.execute_script("return String(getSelection()).trim()"), "query-1")
        self.assertEqual(self.browser.switch_to.active_element.get_attribute("aria-label"), "Nodes")

        self.broker.stop()
        self.await_text("#headline", "cannot be reached")
        self.await_text(".outdated #why", "may no longer be true")

    def test_markup_stays_text_and_a_long_key_fits_a_phone(self) -> None:
        key = MARKUP + "k" * 8000
        self.broker.listener(MARKUP, "cube", "--exec", "false")
        self.assertEqual(self.broker.cli("announce", "cube", "update", key).returncode, 0)
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.browser.get(self.broker.url)
        self.await_text("#headline", "1 node not fresh")
        for selector, text in (("#why", MARKUP), ("#nodes td", MARKUP), ("#failures td", key), ("#events td", key)):
            self.await_text(selector, text)
        self.assertEqual(self.texts("body script, body img"), [])
        self.assertLessEqual(self.browser.execute_script("return document.documentElement.scrollWidth"), 360)

    def test_it_follows_a_source_and_a_cache_whose_names_stay_text(self) -> None:
        shop = Shop(self)
        broker = Broker(self, *shop.flags())
        self.browser.get(broker.url)
        self.await_text("#headline", "1 source lagging")
        self.await_text("#why", "no process serves it")
        self.assertFalse(self.shown("caches-section"))
        shop.source(broker)
        cache = shop.cache(broker, name=MARKUP)
        cache.await_hit("tea", 3)
        self.await_text("#headline", "The only node is fresh")
        self.await_text("#sources .good", "sqlite-source")
        eventually(lambda: self.texts("#caches td:is(:nth-child(-n+2), :nth-child(4))") == ["price", MARKUP, "1"],
                   "the hit")

        shop.guard(source=MARKUP)
        broker.process.send_signal(signal.SIGHUP)
        self.await_text("#headline", "1 source lagging, 1 node not fresh")
        self.await_text("#sources .bad", MARKUP)
        self.assertEqual(self.texts("body script, body img"), [])

    def test_the_form_announces_by_keyboard_and_asks_before_wiping_all(self) -> None:
        node = self.broker.listener("query-1", "cube")
        self.browser.get(self.broker.url)
        self.await_text("#headline", "The only node is fresh")
        entity = self.browser.find_element(By.ID, "entity")
        entity.send_keys("x" * 256, Keys.ENTER)
        self.await_text("#receipt.bad", "255")

        entity.clear()
        entity.send_keys("cube", Keys.TAB, Keys.TAB, "a/b 销售+%", Keys.ENTER)
        self.await_text("#receipt", "1 node applied it")
        entity.clear()
        entity.send_keys("all", Keys.ENTER)
        self.browser.switch_to.alert.dismiss()
        entity.send_keys(Keys.TAB, "d", Keys.TAB, Keys.ENTER)
        self.browser.switch_to.alert.accept()
        eventually(lambda: len(node.json_lines("event")) >= 2, "both events")
        self.assertEqual([(event["entity"], event["action"], event["key"]) for event in node.json_lines("event")],
                         [("cube", "update", "a/b 销售+%"), ("all", "drop", "a/b 销售+%")])
        self.await_text("#rate p", "peak")
        self.await_text("#settle p", "peak")

    def test_it_follows_the_role_without_a_reload_and_its_chart_outlasts_a_run(self) -> None:
        pair = BrokerPair(self)

        def check(leader: Broker, standby: Broker, term: int) -> Broker:
            self.browser.get(standby.url)
            self.await_text("#why", leader.address)
            self.assertEqual(self.texts("#role, #headline"), [f"standby · term {term}", "This broker stands by"])
            self.assertFalse(self.shown("filter") or self.shown("rate") or self.shown("events-note"))
            self.assertFalse(self.browser.find_element(By.TAG_NAME, "button").is_enabled())
            return leader

        pair.within_a_term(check).stop()
        survivor = next(broker for broker in pair.brokers if broker.process.poll() is None)
        self.await_text("#role", "leader")
        self.await_text("#headline", "No node holds a lease")

        def chart_has_a_bar() -> bool:
            survivor.cli("announce", "cube", "update", "sales", "--wait", "accepted")
            return "peak" in self.texts("#rate p")[0]

        eventually(chart_has_a_bar, "a bar")
        pair.database.stop()
        self.await_text(".warn #headline", "knows of no leader")
        self.assertTrue(self.shown("announce-note"))
        pair.database.start()
        self.await_text("#role", "leader")
        self.await_text("#rate p", "peak")
        self.assertEqual(self.browser.execute_script("return spans.filter((span) => span.rate < 0)"), [])
        eventually(lambda: self.shown("rate") and self.browser.find_element(By.ID, "entity").is_enabled(), "the form")
