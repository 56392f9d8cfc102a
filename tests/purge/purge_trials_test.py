"""The purger's promises on real processes, in short. purge_long_trials_test.py has the full numbers."""

import sys
import threading
import time

import postgres
from group import built_with_postgres
from harness import Broker, Case, eventually
from kill_trial import KillTrial
from mock_proxy import RESET, MockProxy, announce_keys, node_status, ready
from varnish_trial import AGAIN, SECOND_REQUEST, VarnishTrial

SLOW_RATE = 45
TAIL = 100  # The most that can come late in a burst, and not be collapsed.


def report(figures):
    print(f"\n{figures}", file=sys.stderr)


class PurgeTrialsTest(Case):
    updates = 80
    kills = 3
    burst = 20_000
    lease = "1s"

    def test_no_update_is_stale_in_varnish_after_the_second_purge(self):
        trial = VarnishTrial(self, with_purger=True).run(self.updates)
        report(trial)
        self.assertEqual((len(trial.stale_for()), trial.stale_after(AGAIN + SECOND_REQUEST)), (self.updates, 0))

    def test_one_plain_purge_leaves_some_stale(self):
        for _ in range(5):  # A short run may miss the race by chance.
            trial = VarnishTrial(self, with_purger=False).run(self.updates)
            report(trial)
            if trial.stale_after(AGAIN + SECOND_REQUEST):
                break
        self.assertGreater(trial.stale_after(AGAIN + SECOND_REQUEST), 0)

    def check_kills(self, *stores):
        trial = KillTrial(self, stores).run(self.kills)
        try:
            eventually(lambda: not trial.uncovered(), "every key's second purge")
        finally:
            report(trial)
        self.assertIn(3, trial.codes_while_absent())
        self.assertNotIn(0, trial.codes_while_absent())

    def test_kills_lose_no_key_on_sqlite(self):
        self.check_kills(str(self.folder() / "wipecast.db"))

    def test_kills_and_failovers_lose_no_key_on_postgres(self):
        if not built_with_postgres():
            self.skipTest("this build has no PostgreSQL support")
        url = postgres.Server(self).url
        self.check_kills(url, url)

    def test_a_slow_purger_is_soon_current_after_a_burst(self):
        broker, proxy, one_at_a_time = Broker(self, lease=self.lease), MockProxy(self), threading.Lock()

        def slowly(request):
            with one_at_a_time:
                time.sleep(1 / SLOW_RATE)
            return 200

        def is_current():
            node = node_status(broker)
            return node["fresh"] and node["lag_events"] == 0

        proxy.answer = slowly
        purger = ready(broker.start_cli(*proxy.purge_words(again="2s")))
        keys = [f"k{number}" for number in range(self.burst)]
        began = time.monotonic()
        announce_keys(self, broker, keys[:-TAIL])
        tail_began = time.monotonic()
        announce_keys(self, broker, keys[-TAIL:])
        accepted, requests_before = time.monotonic(), len(proxy.requests)
        eventually(is_current, "the purger")
        requests = len(proxy.requests) - requests_before
        report(f"{self.burst} events at {SLOW_RATE} requests a second: current {time.monotonic() - accepted:.2f} s "
               f"after the last was accepted, with {requests} requests since then and {len(proxy.requests)} in all")
        self.assertLess(requests, 10 * SLOW_RATE)  # Ten seconds of the proxy's time, however busy the machine is.
        self.assertIn("events were waiting", purger.log())
        self.assertTrue(any(request.line == RESET and request.time > began for request in proxy.requests))
        if not any(request.line == RESET and request.time > tail_began for request in proxy.requests):
            self.assertLessEqual({f"PURGE /p/{key}" for key in keys[-TAIL:]}, set(proxy.lines()))
        self.assertIn("1 applied", broker.cli("reset", "page").stdout)
