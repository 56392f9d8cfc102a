"""`wipecast purge` against a mock proxy."""

import base64
import json
import ssl
import subprocess
import threading

from harness import PATIENCE, Broker, Case, eventually
from mock_proxy import RESET, MockProxy, announce_keys, kill, node_status, ready, receipt_of


class PurgeTest(Case):
    def setUp(self):
        self.broker = Broker(self, "--ack-timeout", "100ms")
        self.proxy = MockProxy(self)

    def purger(self, *words):
        """One whose first resets are over, and forgotten by the proxy."""
        purger = ready(self.broker.start_cli(*self.proxy.purge_words(*words)))
        self.assertEqual(set(self.proxy.lines()), {RESET})
        self.await_repeats()
        return purger

    def await_repeats(self):
        """Repeats go in order, so that of a new key is the last."""
        announce_keys(self, self.broker, ["mark"])
        self.proxy.await_line("PURGE /p/mark", 2)
        lines = [line for line in self.proxy.lines() if line != "PURGE /p/mark"]
        self.proxy.requests.clear()
        return lines

    def test_keys_are_purged_twice_and_unsafe_ones_and_built_in_events_reset(self):
        purger = self.purger("--header", "xkey: {key}", "--header", "x-token: t")
        announce_keys(self, self.broker, ["other"], entity="user")
        self.assertEqual(receipt_of(self.broker, "a/b é?")["applied"], 1)
        self.proxy.await_line("PURGE /p/a%2Fb%20%C3%A9%3F", 2)
        self.assertEqual([request.headers["xkey"].encode("latin-1").decode() for request in self.proxy.requests],
                         ["a/b é?"] * 2)
        for count, (entity, key) in enumerate([("page", "../admin"), ("page", "a\r\nx-evil: 1"), ("project_acl", "p")]):
            self.assertEqual(receipt_of(self.broker, key, entity)["applied"], 1)
            self.proxy.await_line(RESET, 2 * count + 2)
        self.assertEqual([(request.line, request.headers["xkey"], request.headers["x-token"])
                          for request in self.proxy.requests[2:]], [(RESET, None, "t")] * 6)
        self.assertEqual(purger.log().count("cannot be sent safely"), 1)
        self.assertEqual(purger.stop(), 0)

    def test_requests_overlap_and_a_waiting_key_is_sent_once(self):
        purger = self.purger()
        self.proxy.answer = self.proxy.hold
        announce_keys(self, self.broker, ["a", "b", "c"] * 50)
        eventually(lambda: len(set(self.proxy.lines())) == 3, "three requests at once")
        announce_keys(self, self.broker, ["a"])
        self.proxy.await_line("PURGE /p/a", 2)
        eventually(lambda: node_status(self.broker)["lag_ms"] > 200, "the second purges to be overdue")
        self.assertEqual(purger.json_lines("event")[1:], [])
        self.proxy.released.set()
        eventually(lambda: len(purger.json_lines("event")) == 152, "the events")
        lines = self.await_repeats()
        self.assertGreaterEqual(lines.count("PURGE /p/a"), 3)  # A repeat may share a request with a later first.
        self.assertGreaterEqual(lines.count("PURGE /p/b"), 2)
        self.assertLess(len(lines), 30)

    def test_it_waits_for_the_other_nodes(self):
        self.purger()
        gate = self.folder() / "gate"
        self.broker.listener("origin", "page", "--exec", f"until [ -e {gate} ]; do sleep 0.01; done")
        announce_keys(self, self.broker, ["tea"])
        eventually(lambda: node_status(self.broker)["lag_ms"] > 200 or self.proxy.requests, "it to wait")
        sent, origin = self.proxy.lines(), node_status(self.broker, "origin")
        self.assertTrue(not sent or not origin["fresh"], sent)
        gate.touch()
        self.proxy.await_line("PURGE /p/tea", 2)

    def test_an_event_is_done_again_unless_its_second_purge_succeeded(self):
        self.purger().stop()
        for count, stop in enumerate([kill, lambda purger: purger.stop()]):
            purger = ready(self.broker.start_cli(*self.proxy.purge_words(again="1h")))
            self.assertEqual(receipt_of(self.broker, f"k{count}")["applied"], 1)
            stop(purger)
        self.proxy.requests.clear()
        ready(self.broker.start_cli(*self.proxy.purge_words()))
        self.assertEqual(sorted(self.await_repeats()), ["PURGE /p/k0"] * 2 + ["PURGE /p/k1"] * 2)

    def test_a_request_that_is_cut_short_is_sent_after_the_next_start(self):
        purger = self.purger("--timeout", "10m")
        self.proxy.answer = self.proxy.hold
        announce_keys(self, self.broker, ["tea"])
        self.proxy.await_line("PURGE /p/tea")
        self.assertEqual(purger.stop(), 0)
        self.proxy.answer = lambda request: 200
        self.broker.start_cli(*self.proxy.purge_words())
        self.proxy.await_line("PURGE /p/tea", 3)

    def test_404_is_a_failure_and_ends_in_a_reset(self):
        self.purger()
        self.proxy.answer = lambda request: 200 if request.line == RESET else 404
        announce_keys(self, self.broker, ["tea"])
        self.proxy.await_line(RESET, 2)
        self.assertEqual(self.proxy.lines(), ["PURGE /p/tea"] * 3 + [RESET] * 2)
        self.assertRegex(json.loads(self.broker.cli("failures", "--json").stdout)["reason"],
                         "HTTP 404.*check the URL.*answer 2xx")

    def test_a_second_purge_that_keeps_failing_does_not_pass_for_fresh(self):
        purger = self.purger()
        mended = threading.Event()
        self.proxy.answer = lambda request: 200 if mended.is_set() or len(self.proxy.requests) == 1 else 503
        self.assertEqual(receipt_of(self.broker, "tea")["applied"], 1)
        purger.await_log("second purge has used up its attempts: HTTP 503")
        self.proxy.await_line(RESET)
        eventually(lambda: self.broker.cli("status", "--check").returncode == 3, "the check to fail")
        mended.set()
        eventually(lambda: self.broker.cli("status", "--check").returncode == 0, "the check to pass")

    def test_https_and_credentials_and_other_methods(self):
        key, certificate, secret = (self.folder() / file for file in ("key.pem", "certificate.pem", "secret"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=mock", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
                       check=True, capture_output=True, timeout=PATIENCE)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        proxy = MockProxy(self, tls)
        secret.write_text("edge:hush\n")
        ready(self.broker.start_cli("purge", "page", "--name=edge-1", "--json", "--ca-file", certificate, "--request",
                                    f"HEAD {proxy.url}{{path}}", "--reset-request", f"POST {proxy.url}/{{entity}}",
                                    "--credentials-file", secret))
        self.assertEqual(receipt_of(self.broker, "/a b/c")["applied"], 1)
        self.assertEqual({(request.line, request.headers["Content-Length"]) for request in proxy.requests},
                         {("POST /page", "0"), ("HEAD /a%20b/c", None)})
        self.assertEqual({request.headers["Authorization"] for request in proxy.requests},
                         {"Basic " + base64.b64encode(b"edge:hush").decode()})

    def test_likely_mistakes_earn_a_warning(self):
        self.assertNotIn("warning", self.purger().log())
        url = self.proxy.url
        purger = self.broker.start_cli("purge", "page,user", "--name=edge-2", f"--request=GET {url}/{{key}}",
                                       f"--reset-request=HEAD {url}/")
        for warning in "--request uses GET", "--reset-request uses HEAD", '"page,user" is taken as one entity':
            purger.await_log("warning: " + warning)

    def test_a_proxy_that_refuses_the_first_reset_is_not_blamed_on_the_broker(self):
        receipt_of(self.broker, "after the first lease")
        self.proxy.answer = lambda request: 503
        purger = self.broker.start_cli(*self.proxy.purge_words())
        purger.await_log("HTTP 503")
        requests = self.proxy.requests
        eventually(lambda: requests[-1].time - requests[0].time > 1.3, "a wait that is long enough to be explained")
        self.assertNotIn("just started", purger.log().partition("HTTP 503")[2])

    def test_bad_usage_names_the_cause_and_no_secret(self):
        url = self.proxy.url
        name, request, reset = "--name=e", f"--request=PURGE {url}/{{key}}", f"--reset-request=BAN {url}"
        good = ["page", name, request, reset]
        for words, cause in [(good[1:], "needs an ENTITY"), (["page", request, reset], "needs --name"),
                             (["page", name, reset], "needs --request"), (good[:3], "needs --reset-request"),
                             ([*good[:3], reset.replace("//", "//a:hush@")], "--credentials-file"),
                             ([*good[:3], reset + "99"], "host cannot be read"),
                             ([*good, "--header", "hush"], "--header needs"), ([*good, "--again", "0s"], "1ms to 1h"),
                             ([*good, "--ca-file", "ca.pem"], "https"),
                             ([*good, *map(str, range(256))], "may name 256")]:
            with self.subTest(cause):
                result = self.broker.cli("purge", *words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(cause, result.stderr)
                self.assertNotIn("hush", result.stderr)
        self.assertEqual(self.proxy.requests, [])
