"""`wipecast forward` against a mock of Kylin's cache routes."""

import base64
import json
import os
import ssl
import subprocess
import threading
import unittest
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

from harness import ENVIRONMENT, PATIENCE, Broker, Case, eventually

CLEAR = "/cache/all/all/update"
PASSWORD = "hush:hush 7"
Call = namedtuple("Call", "path body headers")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        call = Call(self.path.removeprefix("/kylin/api"), body, self.headers)
        self.server.calls.append(call)
        lacks_body = call.path.count("/") == 3 and not body  # Spring requires a @RequestBody.
        self.send_response(404 if call.path == self.path else 400 if lacks_body else self.server.answer(call))
        self.send_header("Location", "/kylin/api/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, case, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/kylin/api"
        self.calls = []
        self.answer = lambda call: 200
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        for step in self.server_close, self.shutdown, self.released.set:
            case.addCleanup(step)

    def hold(self, call):
        self.released.wait(PATIENCE)
        return 200

    def handle_error(self, *_):
        """The forwarder hangs up on a held request."""

    def paths(self):
        return [call.path for call in self.calls]


class ForwardTest(Case):
    def setUp(self):
        self.broker = Broker(self, "--ack-timeout", "50ms")
        self.server = Server(self)

    def start(self, *words, url=None):
        return self.broker.start_cli("forward", url or self.server.url, "--json", "--name=kylin-1", *words)

    def forward(self, *words, url=None):
        forwarder = self.start(*words, url=url)
        eventually(lambda: forwarder.json_lines("ready"), "the forwarder")
        return forwarder

    def announce(self, *events):
        file = self.folder() / "events.jsonl"
        file.write_text("".join(json.dumps(dict(zip(("entity", "action", "key"), e))) + "\n" for e in events))
        result = self.broker.cli("announce", "--file", file, "--wait", "accepted")
        self.assertEqual(result.returncode, 0, result.stderr)

    def accept_resets(self, *entities):
        def accepted():
            return json.loads(self.broker.cli("status", "--json").stdout)["broker"]["events"]
        expected = accepted() + len(entities)
        for entity in entities:
            self.broker.start_cli("reset", entity)
        eventually(lambda: accepted() == expected, "the resets")

    def test_each_key_arrives_exactly_and_in_order_after_a_first_clearing(self):
        in_path = {"sales": "sales", "v1.2_a-b": "v1.2_a-b", "a b:c&d": "a%20b%3Ac%26d", "k" * 255: "k" * 255}
        in_body = ["a/b", "k" * 8192, "k" * 256, ".", "..", "a\\b", "a;b", "100%", "%2F", "a+b", "a?b", "a#b",
                   " a", "a ", "a\r\nX: y", "销售", "\u2028"]
        forwarder = self.forward("cube", url=self.server.url + "/")
        self.announce(("user", "drop", "not-ours"), *[("cube", "drop", key) for key in [*in_path, *in_body]])
        eventually(lambda: len(forwarder.json_lines("event")) == len(in_path) + len(in_body), "the events")
        self.assertEqual([(call.path, call.body) for call in self.server.calls],
                         [(CLEAR, "")] + [(f"/cache/cube/{segment}/drop", "") for segment in in_path.values()] +
                         [("/cache/cube/drop", key) for key in in_body])
        self.assertEqual(self.server.calls[-1].headers["Content-Type"], "application/json; charset=UTF-8")
        self.assertEqual(forwarder.stop(), 0)

    def test_an_entity_that_cannot_travel_clears_the_server(self):
        forwarder = self.forward()
        for count, entity in enumerate(["a/b", ".."], 1):
            self.announce((entity, "update", "k"))
            eventually(lambda: len(forwarder.json_lines("event")) == count, "the event")
        self.assertEqual(self.server.paths(), [CLEAR] * 3)
        self.assertIn('"a/b" cannot travel in a path', forwarder.log())

    def test_an_empty_key_clears_the_server_at_once(self):
        forwarder = self.forward("cube")
        self.assertIn("1 applied", self.broker.cli("announce", "cube", "update", "").stdout)
        self.assertEqual(self.server.paths(), [CLEAR] * 2)
        self.assertEqual(self.broker.cli("failures", "--json").stdout, "")
        self.assertRegex(forwarder.log(), r"\Awipecast: warning: without --durable.*\n\Z")

    def test_a_pattern_earns_a_warning(self):
        self.assertIn('* is no pattern, so "prod.*"', self.forward("prod.*").log())

    def test_an_error_is_retried_and_a_redirect_ends_in_a_reset(self):
        forwarder = self.forward("cube")
        flaky, moved, last = (f"/cache/cube/{key}/update" for key in ("flaky", "moved", "last"))
        answers = {flaky: [500, 204], moved: [307] * 3, CLEAR: [503, 200], last: [200]}
        self.server.answer = lambda call: answers[call.path].pop(0)
        self.announce(("cube", "update", "flaky"), ("cube", "update", "moved"))
        eventually(lambda: forwarder.json_lines("reset"), "the reset")
        self.announce(("cube", "update", "last"))
        eventually(lambda: len(forwarder.json_lines("event")) == 2, "the last event")
        self.assertEqual(self.server.paths(), [CLEAR, flaky, flaky, moved, moved, moved, CLEAR, CLEAR, last])
        failure = json.loads(self.broker.cli("failures", "--json").stdout)
        self.assertEqual((failure["node"], failure["key"]), ("kylin-1", "moved"))
        self.assertIn("HTTP 307", failure["reason"])

    def test_resets_that_come_during_a_call_share_one_more(self):
        forwarder = self.forward()
        self.server.answer = self.server.hold
        self.accept_resets("cube")
        eventually(lambda: len(self.server.calls) == 2, "the held call")
        self.accept_resets("cube", "cube", "user", "page", "all")
        self.server.released.set()
        eventually(lambda: len(forwarder.json_lines("reset")) == 6, "the resets")
        self.assertEqual(self.server.paths(), [CLEAR] * 3)

    @unittest.skipIf("TSAN_OPTIONS" in os.environ, "libzmq passes CURVE data between threads unseen by the sanitizer")
    def test_a_key_that_may_not_ask_the_broker_skips_no_call(self):
        keys = self.folder()
        entries = [self.broker.cli("keygen", keys / name, "--role", role).stdout
                   for name, role in [("broker", "listen"), ("kylin", "listen"), ("etl", "announce")]]
        (keys / "allow.toml").write_text("".join(entries[1:]))
        self.broker = Broker(self, "--key-file", keys / "broker.key", "--allow", keys / "allow.toml")
        self.forward("--broker-key", keys / "broker.pub", "--key-file", keys / "kylin.key")
        as_etl = ["--broker-key", keys / "broker.pub", "--key-file", keys / "etl.key"]
        for _ in range(2):
            result = self.broker.cli("reset", "cube", *as_etl)
            self.assertIn("1 applied", result.stdout, result.stderr)
        self.assertEqual(self.server.paths(), [CLEAR] * 3)

    def test_it_is_not_ready_until_the_server_is_cleared(self):
        self.server.answer = lambda call: 503
        forwarder = self.start("cube")
        forwarder.await_log(r"HTTP 503.*trying again in 200ms")
        self.assertEqual(forwarder.json_lines(), [])
        eventually(lambda: not json.loads(self.broker.cli("status", "--json").stdout)["nodes"], "it to step back")
        self.server.answer = lambda call: 200
        eventually(lambda: forwarder.json_lines("ready"), "the forwarder")
        self.assertEqual(set(self.server.paths()), {CLEAR})
        self.announce(("cube", "create", "k"))
        eventually(lambda: self.server.paths()[-1] == "/cache/cube/k/create", "the event")

    def test_a_silent_server_times_out_and_does_not_hold_up_a_stop(self):
        self.server.answer = self.server.hold
        patient = self.start("--timeout", "10m")
        eventually(lambda: self.server.calls, "the call")
        self.start("--timeout", "50ms").await_log("timed out")
        self.assertEqual(patient.stop(), 0)
        self.assertEqual(patient.json_lines(), [])

    def test_credentials_reach_the_server_and_no_log(self):
        file = self.folder() / "secret"
        file.write_text(f"file:{PASSWORD}\n")
        self.server.answer = lambda call: 200 if call.path == CLEAR else 401
        forwarders = [self.forward("--credentials-file", file),
                      self.forward(url=self.server.url.replace("//", "//url:hush%3Ahush%207@"))]
        with mock.patch.dict(ENVIRONMENT, WIPECAST_FORWARD_CREDENTIALS=f"variable:{PASSWORD}"):
            forwarders.append(self.forward())
        tokens = [base64.b64encode(f"{user}:{PASSWORD}".encode()).decode() for user in ("file", "url", "variable")]
        self.assertEqual([call.headers["Authorization"] for call in self.server.calls], [f"Basic {t}" for t in tokens])
        self.announce(("cube", "update", "k"))
        eventually(lambda: all(forwarder.json_lines("reset") for forwarder in forwarders), "the resets")
        said = self.broker.cli("failures").stdout + self.broker.log()
        said += "".join(forwarder.log() + forwarder.out.read_text() for forwarder in forwarders)
        self.assertIn("HTTP 401", said)
        for secret in "hush", *tokens:
            self.assertNotIn(secret, said)

    def test_credentials_read_alike_however_they_were_saved(self):
        def sent(text, encoding):
            file = self.folder() / "secret"
            file.write_text(text, encoding)
            self.server.calls.clear()
            forwarder = self.start("--credentials-file", file)
            eventually(lambda: self.server.calls or forwarder.process.poll(), "the call")
            self.assertEqual(forwarder.stop(), 0, forwarder.log())
            header = self.server.calls[0].headers["Authorization"]
            return base64.b64decode(header.removeprefix("Basic ")).decode(), "with a blank" in forwarder.log()
        for encoding in "utf-8", "utf-16-le", "utf-16-be":
            self.assertEqual(sent("\ufeff\r\nrené:hush\r\n \r\n", encoding), ("rené:hush", False))
        self.assertEqual(sent("rené:hush \n", "utf-8"), ("rené:hush ", True))

    def test_https_needs_a_certificate_that_is_trusted_and_names_the_server(self):
        def serve(name):
            key, certificate = (self.folder() / file for file in ("key.pem", "certificate.pem"))
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=mock", "-addext",
                            f"subjectAltName={name}", "-keyout", key, "-out", certificate],
                           check=True, capture_output=True)
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, key)
            return Server(self, tls), certificate
        server, certificate = serve("IP:127.0.0.1")
        misnamed, other_certificate = serve("DNS:mock.invalid")
        self.start(url=server.url).await_log("certificate problem")
        self.start("--ca-file", other_certificate, url=server.url).await_log("certificate problem")
        self.start("--ca-file", other_certificate, url=misnamed.url).await_log("subject name")
        self.assertEqual(server.calls + misnamed.calls, [])
        self.forward("--ca-file", certificate, url=server.url)
        self.assertEqual(server.paths(), [CLEAR])

        replaced = self.start("--ca-file", other_certificate, url=server.url)
        replaced.await_log("certificate problem")
        other_certificate.write_text(certificate.read_text(), "utf-16", newline="\r\n")
        eventually(lambda: replaced.json_lines("ready"), "the file to be read again, as UTF-16")

    def test_bad_usage_names_the_cause_and_no_password(self):
        url, file = self.server.url, self.folder() / "secret"
        file.write_text("hush\n")
        for words, cause in [([], "needs a URL"), (["cube"], "URL cannot be read"),
                             ([url.replace("http://", "ftp://a:hush@")], "neither http nor https"),
                             ([url + "?password=hush"], "no query"), ([url + "/hush@x"], "no @"),
                             ([url, url.replace("//", "//a:hush@")], "one URL"), ([url, ""], "entity"),
                             ([url, "--credentials-file", file], "USER:PASSWORD"),
                             ([url, "--credentials-file", "a:hush"], "No such file"),
                             ([url, "--ca-file", file], "needs an https URL"),
                             ([url.replace("http", "https"), "--ca-file", file], "no certificate"),
                             ([url.replace("http", "https"), "--ca-file", file.parent / "absent"], "No such file")]:
            with self.subTest(cause):
                result = self.broker.cli("forward", *words)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(cause, result.stderr)
                self.assertNotIn("hush", result.stderr)
        self.assertEqual(self.server.calls, [])
