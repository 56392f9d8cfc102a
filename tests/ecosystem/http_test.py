"""The broker's HTTP: its routes, its receipts, who may use it, its bounds, and its OpenAPI description."""

import base64
import http.client
import json
import re
import resource
import select
import signal
import socket
import subprocess
import unittest.mock
from urllib.parse import quote, urlsplit

import msgpack  # type: ignore[import]
import zmq

from group import BrokerPair, status_of
from harness import ENVIRONMENT, PATIENCE, PROGRAMS, ROOT, Broker, Case, Program, eventually
from sqlite_shop import Shop

API = json.loads((ROOT / "docs" / "openapi.json").read_text())
KEYS = ["a/b/c", "two words", "100%", "%2F", "a+b", "销售 / 2024+%", "a?b#c&d", '"quoted"']
MIB = 1 << 20
SYNC = {"entities": ["price"]}
TYPES = {"object": dict, "array": list, "string": str, "integer": int, "number": (int, float), "boolean": bool}


def event(key, entity="cube", action="update"):
    return {"entity": entity, "action": action, "key": key}


def resolved(node):
    if "$ref" not in node:
        return node
    kind, name = node["$ref"].split("/")[2:]
    return API["components"][kind][name]


class HttpCase(Case):
    def start(self, *flags, **options):
        self.turn_to(Broker(self, *flags, **options))

    def turn_to(self, broker):
        self.broker, self.port = broker, urlsplit(broker.url).port

    def connect(self, first_bytes=b""):
        client = self.enterContext(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        client.sendall(first_bytes)
        return client

    def answer_on(self, client):
        """The status, and the body: parsed if it is JSON."""
        with http.client.HTTPResponse(client) as answer:
            answer.begin()
            self.headers, body = answer.headers, answer.read()
        return answer.status, json.loads(body) if self.headers.get_content_type() == "application/json" else body

    def send(self, method, target, body=b"", headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        fields = {"Host": f"127.0.0.1:{self.port}", "Content-Length": len(body), **(headers or {})}
        lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
        return self.connect("\r\n".join(lines).encode() + body)

    def ask(self, *request, **options):
        with self.send(*request, **options) as client:
            return self.answer_on(client)

    def assert_error(self, answer, status, cause):
        self.assertEqual(answer[0], status, answer)
        self.assertIn(cause, answer[1]["error"])

    def assert_announced(self, keys, headers=None):
        """A last event shows that no other is still on its way."""
        self.assertEqual(self.ask("PUT", "/cache/cube/last/update", headers=headers)[0], 200)
        logged = self.ask("GET", "/v1/recent", headers=headers)[1]["events"]
        self.assertCountEqual([entry["key"] for entry in logged], [*keys, "last"])


class Routes(HttpCase):
    def curl(self, method, path, *words):
        done = subprocess.run(["curl", "-q", "-sS", "--fail-with-body", "-X", method, self.broker.url + path, *words],
                              env=ENVIRONMENT, capture_output=True, timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done)
        self.assertEqual(json.loads(done.stdout), {"events": 1, "state": "accepted"})

    def test_a_listener_gets_exactly_the_key_that_curl_gave_to_each_route(self):
        self.start()
        listener = self.broker.listener("query-1", "cube")
        expected = []
        for key in [*KEYS, "", "é" * 4096]:
            in_path = quote(key, safe="+")
            for prefix in ("", "/kylin/api"):
                self.curl("PUT", f"{prefix}/cache/announce/cube/{in_path}/create")
                self.curl("PUT", f"{prefix}/cache/cube/{in_path}/UPDATE")
                self.curl("PUT", f"{prefix}/cache/cube/drop", "-H", "Content-Type: application/json", "--data-raw", key)
                expected += [("create", key), ("update", key), ("drop", key)]
            self.curl("POST", "/v1/events", "--data-raw", json.dumps(event(key), ensure_ascii=False))
            expected.append(("update", key))
        eventually(lambda: len(listener.json_lines("event")) >= len(expected), "the events")
        self.assertEqual([(line["action"], line["key"]) for line in listener.json_lines("event")], expected)

    def test_requests_may_be_bodiless_chunked_pipelined_or_wait_for_continue(self):
        self.start()
        client = self.connect(b"PUT /cache/cube/bare/update HTTP/1.1\r\n\r\n"
                              b"PUT /cache/cube/update HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                              b"2\r\na/\r\n1\r\nb\r\n0\r\n\r\n"
                              b"HEAD /healthz HTTP/1.1\r\nConnection: close\r\n\r\n")
        with client.makefile("rb") as answers:
            text = answers.read()
        self.assertEqual(text.count(b"HTTP/1.1 200 OK"), 3)
        self.assertTrue(text.endswith(b"\r\n\r\n"))
        client = self.send("PUT", "/cache/cube/update", headers={"Content-Length": 4, "Expect": "100-continue"})
        self.assertEqual(client.recv(100), b"HTTP/1.1 100 Continue\r\n\r\n")
        client.sendall(b"late")
        self.assertEqual(self.answer_on(client)[0], 200)
        self.assert_announced(["bare", "a/b", "late"])

    def test_an_error_names_its_cause_and_announces_nothing(self):
        self.start()
        for status, cause, *request in [
            (400, "upsert", "PUT", "/cache/cube/k/upsert"),
            (400, "%25", "PUT", "/cache/cube/100%/update"),
            (400, "UTF-8", "PUT", "/cache/cube/%FF/update"),
            (400, "NUL", "PUT", "/cache/cube/%00/update"),
            (400, "entity", "PUT", "/cache//k/update"),
            (400, "8192", "PUT", "/cache/cube/update", b"k" * 8193),
            (400, "wait=soon", "PUT", "/cache/cube/k/update?wait=soon"),
            (400, "5m", "PUT", "/cache/cube/k/update?timeout=6m"),
            (400, "not valid JSON", "POST", "/v1/events", b""),
            (400, "not valid JSON", "POST", "/v1/events", json.dumps(event("k")).encode() * 2),
            (400, "expected an object", "POST", "/v1/events", b"[" * 100_000),
            (400, "event 2: unknown action", "POST", "/v1/events", [event("k"), event("k", action="upsert")]),
            (400, "event 2: key is missing", "POST", "/v1/events", [event("k"), {"entity": "e", "action": "drop"}]),
            (400, "key must be a string", "POST", "/v1/events", event(None)),
            (400, "value", "POST", "/v1/events", {**event("k"), "value": "v"}),
            (400, "takes none", "POST", "/v1/events", event("k", action="reset")),
            (400, "not valid HTTP", "GET", "/two words"),
            (404, "%2F", "PUT", "/cache/cube/a/b/update"),
            (404, "/v2/status", "GET", "/v2/status"),
            (405, "PUT", "GET", "/cache/cube/k/update"),
            (405, "POST", "GET", "/v1/events"),
            (405, "GET", "POST", "/v1/status"),
        ]:
            with self.subTest(request=request[:2], cause=cause):
                self.assert_error(self.ask(*request), status, cause)
        coded = self.connect(b"PUT /cache/cube/update HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\nkey")
        self.assert_error(self.answer_on(coded), 501, "chunked")
        self.assert_announced([])

    def test_an_array_that_passes_the_limit_on_entities_leaves_nothing_behind(self):
        self.start()

        def spread(first, count):
            return [event("", f"e{number}", "drop") for number in range(first, first + count)]

        def counts():
            broker = self.ask("GET", "/v1/status")[1]["broker"]
            return broker["entities"], broker["events"]

        for first in range(0, 65_000, 13_000):
            self.assertEqual(self.ask("POST", "/v1/events?timeout=30s", spread(first, 13_000))[0], 200)
        before = counts()
        self.assert_error(self.ask("POST", "/v1/events", spread(64_999, 1000)), 400, "65536")
        self.assertEqual(self.ask("POST", "/v1/events", spread(0, 1))[0], 200)
        self.assertEqual(counts(), (before[0], 65_001))

    def test_a_receipt_covers_every_entity_and_names_a_frozen_node_once(self):
        self.start()
        live, frozen = self.broker.listener("live"), self.broker.listener("frozen")
        frozen.freeze()
        events = [event("a"), {"entity": "page", "action": "reset"}, event("b")]
        status, receipt = self.ask("POST", "/v1/events?wait=settled", events)
        self.assertEqual((status, receipt["events"], receipt["state"], receipt["applied"]), (200, 3, "settled", 1))
        self.assertEqual([(node["node"], node["outcome"]) for node in receipt["stragglers"]], [("frozen", "fenced")])
        eventually(lambda: [line["key"] for line in live.json_lines("event")] == ["a", "b"], "both events")
        eventually(lambda: "page" in [line["entity"] for line in live.json_lines("reset")], "the reset")
        self.assertEqual(self.ask("POST", "/v1/events", [])[1]["events"], 0)

    def test_a_timeout_says_that_the_event_was_accepted(self):
        self.start(lease="1h")  # Nothing settles during the first lease.
        answer = self.ask("POST", "/v1/events?wait=settled&timeout=300ms", event("k"))
        self.assert_error(answer, 504, "not settled within 300ms")
        self.assertEqual(answer[1]["state"], "accepted")
        self.assert_announced(["k"])

    def test_a_store_that_fails_makes_it_unready_until_it_works(self):
        self.start(store=self.folder() / "log.db")
        self.assertEqual(self.ask("GET", "/readyz"), (200, {"status": "ready", "role": "leader"}))
        limits = resource.prlimit(self.broker.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(self.broker.process.pid, resource.RLIMIT_FSIZE, (4096, limits[1]))
        waiting = self.send("PUT", "/cache/cube/patient/update?timeout=1m")
        eventually(lambda: self.ask("GET", "/readyz")[0] == 503, "it to be unready")
        self.assert_error(self.ask("GET", "/readyz"), 503, "cannot use the store")
        self.assertEqual(self.ask("GET", "/readyz")[1]["role"], "leader")
        self.assertEqual(self.ask("GET", "/healthz"), (200, {"status": "ok"}))
        self.assertIn(b"\nwipecast_ready 0", self.ask("GET", "/metrics")[1])
        answer = self.ask("PUT", "/cache/cube/hasty/update?timeout=50ms")
        self.assert_error(answer, 504, "may yet be: cannot use the store")
        self.assertEqual(answer[1]["state"], "queued")
        resource.prlimit(self.broker.process.pid, resource.RLIMIT_FSIZE, limits)
        self.assertEqual(self.answer_on(waiting), (200, {"events": 1, "state": "accepted"}))
        self.assertEqual(self.ask("GET", "/readyz")[0], 200)
        self.assert_announced(["patient", "hasty"])


class Proxies(HttpCase):
    def test_haproxys_default_check_gets_the_answer_of_a_probe(self):
        self.start(store=self.folder() / "log.db")

        def check(path):
            return self.answer_on(self.connect(f"OPTIONS {path} HTTP/1.0\r\n\r\n".encode()))
        self.assertEqual((check("/"), self.headers["Allow"]), ((200, b""), "GET, HEAD, OPTIONS"))
        self.assertEqual([check("/readyz")[0], check("/healthz")[0]], [200, 200])
        resource.prlimit(self.broker.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        self.send("PUT", "/cache/cube/k/update")
        eventually(lambda: check("/readyz")[0] == 503, "it to be unready")

    def test_an_absolute_target_is_served_and_its_host_is_the_one_that_counts(self):
        self.start()
        here = f"http://localhost:{self.port}"
        self.assertEqual(self.ask("GET", here + "/readyz", headers={"Host": "other.invalid"})[0], 200)
        self.assertIn(b"<html", self.ask("GET", here.upper() + "?a=/b")[1])
        self.assertEqual(self.ask("PUT", here + "/cache/cube/http:%2F%2Fa/update?wait=accepted")[0], 200)
        self.assert_error(self.ask("PUT", "http://other.invalid/cache/cube/k/update"), 403, "other.invalid")
        self.assert_error(self.ask("PUT", "http://u@localhost/cache/cube/k/update"), 400, "credentials")
        self.assert_announced(["http://a"])


class KylinPosts(HttpCase):
    def test_a_new_configuration_or_a_migration_clears_every_cache(self):
        self.start()
        for prefix in "", "/kylin/api":
            self.assertEqual(self.ask("POST", prefix + "/cache/announce/config")[0], 200)
            self.assertEqual(self.ask("POST", prefix + "/cache/migration", {"cube": "sales"})[0], 200)
        self.assertEqual([(e["entity"], e["action"], e["key"]) for e in self.ask("GET", "/v1/recent")[1]["events"]],
                         [("all", "update", "all")] * 4)


class Safety(HttpCase):
    def token_file(self, content):
        path = self.folder() / "token"
        path.write_bytes(content)
        return path

    def assert_check(self, flags, code, text):
        """With --check-config nothing is bound."""
        done = subprocess.run([PROGRAMS / "wipecast-broker", "--check-config", *flags], env=ENVIRONMENT,
                              cwd=self.folder(), capture_output=True, encoding="utf-8", timeout=PATIENCE)
        self.assertEqual(done.returncode, code, done)
        self.assertIn(text, done.stdout + done.stderr)

    def test_beyond_loopback_it_needs_a_token_or_insecure(self):
        for flags in ([], ["--http", "127.0.0.1:0"], ["--http", "[::1]:0"], ["--http", "off"]):
            self.assert_check(flags, 0, "valid")
        for address in ("0.0.0.0:0", "*:0", "[::]:0"):
            self.assert_check(["--http", address], 2, "--http-token-file, or --insecure")
            self.assert_check(["--http", address, "--insecure"], 0, "valid")
            self.assert_check(["--http", address, "--http-token-file", self.token_file(b"secret")], 0, "valid")
        usage = subprocess.check_output([PROGRAMS / "wipecast-broker", "--help"], encoding="utf-8")
        self.assertRegex(usage, r"--http .*127\.0\.0\.1:7572")

    def test_a_bad_token_file_or_host_name_stops_the_start(self):
        for content, cause in [(b"\n", "one token"), (b"a b", "one token"), ("\u200bsecret".encode(), "ASCII")]:
            self.assert_check(["--http-token-file", self.token_file(content)], 2, cause)
        self.assert_check(["--http-token-file", "missing"], 2, "cannot read missing")
        self.assert_check(["--http-hosts", "http://broker.test"], 2, "not a host name")

    def test_the_token_comes_as_bearer_or_basic_and_only_probes_need_none(self):
        self.start("--http-token-file", self.token_file(b"\xef\xbb\xbfs3cret\r\n"))

        def basic(pair):
            return "Basic " + base64.b64encode(pair).decode()

        for wrong in ["", "Bearer", "Bearer s3cre", "Bearer s3crets3cret", "s3cret", "Basic s3cret", "Basic \u00ff",
                      basic(b"s3cret:"), basic(b"ADMIN:wrong")]:
            for request in [("PUT", "/cache/cube/wrong/update"), ("GET", "/v1/status")]:
                self.assert_error(self.ask(*request, headers={"Authorization": wrong}), 401, "token")
                self.assertIn("Basic", self.headers["WWW-Authenticate"])
        for path, methods in API["paths"].items():
            for method, operation in methods.items():
                self.assertEqual(self.ask(method.upper(), path)[0], 401 if "security" not in operation else 200, path)
        for right in ["Bearer s3cret", "bearer  s3cret", basic(b"ADMIN:s3cret"), basic(b":s3cret")]:
            headers = {"Authorization": right, "Host": "broker.test"}
            self.assertEqual(self.ask("PUT", "/cache/cube/right/update", headers=headers)[0], 200)
        headers = {"Authorization": "Bearer s3cret"}
        self.assert_error(self.ask("GET", "/v1/status", headers={**headers, "Origin": "null"}), 403, "origin")
        self.assert_announced(["right"] * 4, headers)

    def test_a_page_on_another_origin_can_neither_announce_nor_read(self):
        self.start("--http-hosts", "broker.test, second.test:80")
        for headers, cause in [
            ({"Origin": "http://other.test"}, "origin"),
            ({"Origin": "http://127.0.0.1:1"}, "origin"),
            ({"Origin": "null"}, "origin"),
            ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, "origin"),
            ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}, "origin"),
            ({"Host": "other.test", "Origin": "http://other.test"}, "--http-hosts"),
            ({"Host": "127.0.0.1.other.test"}, "--http-hosts"),
            ({"Host": "localhost.other.test:80"}, "--http-hosts"),
        ]:
            for request in [("POST", "/v1/events", event("foreign")), ("OPTIONS", "/v1/events"), ("GET", "/v1/status")]:
                self.assert_error(self.ask(*request, headers=headers), 403, cause)
                self.assertNotIn("Access-Control-Allow-Origin", self.headers)
        hosts = [f"127.0.0.1:{self.port}", "localhost", "[::1]:80", "Broker.test:8080", "second.test"]
        for host in hosts:
            headers = {"Host": host, "Origin": f"http://{host}"}
            self.assertEqual(self.ask("POST", "/v1/events", event(host), headers)[0], 200)
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        self.assertEqual(self.ask("GET", "/", headers=link)[0], 200)
        self.assertIn("frame-ancestors 'none'", self.headers["Content-Security-Policy"])
        self.assert_announced(hosts)

    def test_bodies_and_headers_are_bounded(self):
        self.start()
        full = json.dumps(event("full")).encode().ljust(MIB)
        self.assertEqual(self.ask("POST", "/v1/events", full)[0], 200)
        self.assert_error(self.ask("POST", "/v1/events", full + b" "), 413, "1MiB")
        self.assert_error(self.ask("POST", "/v1/events", headers={"Content-Length": 1 << 40}), 413, "1MiB")
        chunks = (b"10000\r\n" + b" " * 0x10000 + b"\r\n") * 17
        chunked = self.connect(b"POST /v1/events HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks)
        self.assert_error(self.answer_on(chunked), 413, "1MiB")
        self.assert_error(self.ask("GET", "/" + "a" * 50_000), 431, "40KiB")
        self.assert_error(self.ask("GET", "/healthz", headers={"Long": "a" * 100_000}), 431, "40KiB")
        self.assert_error(self.ask("GET", "/healthz", headers={f"H{n}": "a" * 90 for n in range(500)}), 431, "40KiB")
        self.assert_announced(["full"])

    def test_headers_that_come_a_line_at_a_time_are_bounded_too(self):
        self.start()
        client = self.connect(b"GET /healthz HTTP/1.1\r\nH")
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for _ in range(120):
            client.sendall(b": " + b"a" * 400 + b"\r\nH")
            self.ask("GET", "/healthz")  # By its answer, the broker has read that line.
        client.sendall(b": a\r\n\r\n")
        self.assert_error(self.answer_on(client), 431, "40KiB")

    def test_600_slow_clients_do_not_keep_a_probe_out(self):
        self.start()
        beginnings = [b"", b"GET /healthz HTTP/1.1\r\nHo", b"POST /v1/events HTTP/1.1\r\nContent-Length: 9\r\n\r\n["]
        slow = [self.connect(beginnings[number % 3]) for number in range(600)]
        self.assertEqual(self.ask("GET", "/healthz")[0], 200)
        self.assertEqual(slow[0].recv(1), b"")
        # This one is still served, so the probe did not wait for the slow ones to time out.
        slow[150].sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        self.assertEqual(self.answer_on(slow[150])[0], 200)
        self.assert_announced([])

    def test_stalled_uploads_give_up_their_room(self):
        self.start()
        stalled = []
        for _ in range(64):
            stalled.append(self.send("POST", "/v1/events", headers={"Content-Length": MIB, "Expect": "100-continue"}))
            self.assertIn(b"100 Continue", stalled[-1].recv(100))
        eventually(lambda: self.ask("POST", "/v1/events", event("k"))[0] == 200, "room for a body")
        self.assertEqual(stalled[0].recv(1), b"")
        stalled[1].sendall(json.dumps(event("slow")).encode().ljust(MIB))
        self.assertEqual(self.answer_on(stalled[1])[0], 200)
        self.assert_announced(["k", "slow"])

    def test_waiting_announcements_are_bounded_and_do_not_hold_up_a_stop(self):
        self.start(lease="1h")
        for _ in range(256):
            self.send("PUT", "/cache/cube/k/update?wait=settled&timeout=5m")
        eventually(lambda: self.ask("GET", "/v1/status")[1]["broker"]["events"] == 256, "them all")
        self.assert_error(self.ask("PUT", "/cache/cube/k/update"), 503, "too many announcements")
        self.assertEqual(self.headers["Retry-After"], "1")
        self.assertEqual(self.ask("GET", "/healthz")[0], 200)
        self.assertEqual(self.broker.stop(), 0)


class DescribedCase(HttpCase):
    def assert_fits(self, value, schema):
        schema = resolved(schema)
        self.assertIsInstance(value, TYPES[schema["type"]])
        self.assertIn(value, schema.get("enum", [value]))
        if "pattern" in schema:
            self.assertRegex(value, schema["pattern"])
        if "items" in schema:
            for item in value:
                self.assert_fits(item, schema["items"])
        if "properties" in schema:
            self.assertLessEqual(set(schema["required"]), set(value))
            for name, field in value.items():
                self.assert_fits(field, schema["properties"][name])

    def described(self, method, path, query="", body=b""):
        """Asks, and holds the answer against the description."""
        status, answer = self.ask(method.upper(), path.format(**event("k")) + query, body)
        responses = API["paths"][path][method]["responses"]
        content = resolved(responses.get(str(status), responses["default"]))["content"]
        schema = content[self.headers.get_content_type()]["schema"]
        self.assert_fits(answer.decode() if isinstance(answer, bytes) else answer, schema)
        return status, answer


class Description(DescribedCase):
    def test_it_lists_exactly_the_routes_that_are_served(self):
        self.start(*Shop(self).flags())
        self.assertEqual(self.ask("GET", "/openapi.json"), (200, API))
        for path, methods in API["paths"].items():
            for method in ("get", "put", "post", "delete"):
                if method in methods:
                    body = SYNC if path == "/v1/sync" else event("k")
                    self.assertEqual(self.described(method, path, body=body)[0], 200, path)
                else:
                    self.assertEqual(self.ask(method.upper(), path.format(**event("k")))[0], 405, path)
        # No request can list the routes, so the other direction reads the paths that the source names.
        source = "".join((ROOT / "broker" / "http" / name).read_text() for name in ("views.cpp", "announcements.cpp"))
        named = set(re.findall(r'"(/[\w./]*)"', source)) - {"/kylin/api"}
        named |= {"/kylin/api" + path for path in named if path.startswith("/cache/")}
        self.assertEqual(named, {re.sub(r"(announce/)?\{.*", "", path) for path in API["paths"]})

    def test_real_answers_have_the_fields_that_it_names(self):
        self.start(lease="500ms")
        self.broker.listener("failing", "cube", "--exec", 'test "$WIPECAST_TYPE" = reset')
        self.broker.listener("frozen", "cube").freeze()
        self.assertTrue(self.described("post", "/v1/events", "?wait=settled", event("k"))[1]["stragglers"])
        self.assertEqual(self.described("post", "/v1/events", body=b"{")[0], 400)
        for path, name in [("/v1/failures", "failures"), ("/v1/recent", "events"), ("/v1/status", "nodes"),
                           ("/v1/status", "lost")]:
            eventually(lambda: self.described("get", path)[1][name], name)


class Search(DescribedCase):
    def found(self, query):
        status, answer = self.described("get", "/v1/log", "?" + query)
        self.assertEqual(status, 200, answer)
        return answer

    def test_it_gives_the_newest_matches_and_reads_a_bounded_share_at_a_time(self):
        self.start()
        keys = ["a b+c", "", *map(str, range(100))]
        self.ask("POST", "/v1/events", [event(key) for key in keys] + [event("a b+c", "page")])
        self.assertEqual([e["key"] for e in self.found("entity=cube")["events"]], keys[:-51:-1])
        self.ask("POST", "/v1/events", {"entity": "cube", "action": "reset"})
        for query, sequences in ("entity=cube&key=a+b%2Bc", [103, 1]), ("key=", [103, 2]), ("entity=other", []):
            self.assertEqual([e["sequence"] for e in self.found(query)["events"]], sequences, query)

        for _ in range(3):
            self.ask("POST", "/v1/events", [event(f"{number:<8192}") for number in range(100)])
        first = self.found("entity=cube&key=7")
        self.assertEqual(first["events"], [])
        rest = self.found("entity=cube&key=7&before=" + first["before"])
        self.assertEqual(([e["key"] for e in rest["events"]], rest.get("before")), (["", "7"], None))

    def test_a_bad_query_names_its_cause(self):
        self.start()
        for query, cause in [("enity=cube", "unknown parameter"), ("entity=", "entity"), ("key=%ff", "UTF-8"),
                             ("key=a&key=b", "twice"), ("key=" + "k" * 8193, "8193"), ("key=%", "%25"),
                             *[("before=" + bad, "before") for bad in ("", "0", "-1", "1x", "9" * 20)]]:
            self.assert_error(self.ask("GET", "/v1/log?" + query), 400, cause)


class Codes(DescribedCase):
    def assert_code(self, answer, status, code):
        self.assertEqual((answer[0], answer[1].get("code")), (status, code), answer)

    def test_each_kind_of_error_has_its_code(self):
        self.start(lease="1h")  # Nothing settles during the first lease.
        for status, code, *request in [
            (400, "invalid_input", "PUT", "/cache/cube/k/upsert"),
            (400, "invalid_input", "GET", "/two words"),
            (400, "invalid_input", "POST", "/v1/events", [event(None)]),
            (400, "over_limit", "POST", "/v1/events", [event("k" * 8193)]),
            (403, "forbidden", "GET", "/v1/status", b"", {"Origin": "null"}),
            (404, "not_found", "GET", "/v2/status"),
            (405, "usage", "GET", "/v1/events"),
            (413, "over_limit", "POST", "/v1/events", b"", {"Content-Length": 2 * MIB}),
            (431, "over_limit", "GET", "/" + "a" * 50_000),
        ]:
            with self.subTest(status=status, method=request[0]):
                answer = self.ask(*request)
                self.assert_code(answer, status, code)
                self.assert_fits(answer[1], API["components"]["schemas"]["Error"])
        coded = self.connect(b"PUT /cache/cube/update HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\nkey")
        self.assert_code(self.answer_on(coded), 501, "unsupported")
        late = self.described("post", "/v1/events", "?wait=settled&timeout=50ms", event("k"))
        self.assert_code(late, 504, "timed_out")

    def test_a_missing_token_is_told_from_a_wrong_one(self):
        token = self.folder() / "token"
        token.write_text("s3cret")
        self.start("--http-token-file", token)
        self.assert_code(self.ask("GET", "/v1/status"), 401, "key_required")
        self.assert_code(self.ask("GET", "/v1/status", headers={"Authorization": "Bearer other"}), 401, "rejected")
        padded = "Basic " + base64.b64encode(b":s3cret").decode()
        for right in padded, padded.rstrip("="):
            self.assert_code(self.ask("GET", "/v1/status", headers={"Authorization": right}), 200, None)

    def test_a_failing_store_is_named_by_the_probe_and_by_a_queued_receipt(self):
        self.start(store=self.folder() / "log.db")
        resource.prlimit(self.broker.process.pid, resource.RLIMIT_FSIZE, (4096, 4096))
        self.send("PUT", "/cache/cube/k/update")
        eventually(lambda: self.described("get", "/readyz")[1].get("code") == "store_failed", "the store to fail")
        self.assert_code(self.described("post", "/v1/events", "?timeout=50ms", event("k")), 504, "store_failed")


class Sync(DescribedCase):
    def sync(self, body=SYNC, query=""):
        return self.described("post", "/v1/sync", query, body)

    def test_it_settles_with_the_source_and_without_it(self):
        shop = Shop(self)
        self.start(*shop.flags())
        source = shop.source(self.broker)
        listener = self.broker.listener("query-1", "price")
        shop.commit("tea", 5)
        self.assertEqual(self.sync(), (200, {"state": "settled", "applied": 1, "stragglers": []}))
        self.assertEqual(self.ask("GET", "/v1/recent")[1]["events"][-1]["behind"], [])
        eventually(lambda: [line["key"] for line in listener.json_lines("event")] == ["tea"], "the event")
        source.stop()
        status, receipt = self.sync()
        self.assertEqual((status, receipt["code"], [node["node"] for node in receipt["stragglers"]]),
                         (200, "source_lagging", ["query-1"]))
        self.assertEqual(self.described("get", "/v1/status")[1]["sources"][0]["withheld"], ["price"])

    def test_an_error_names_its_cause_and_waiting_syncs_are_bounded(self):
        shop = Shop(self)
        self.start(*shop.flags(), lease="1h")  # Nothing settles during the first lease.
        for status, code, cause, *request in [
            (400, "unguarded", 'no guard for "cube"', {"entities": ["price", "cube"]}),
            (400, "invalid_input", "needs 1 to 1024", {"entities": []}),
            (400, "invalid_input", "needs 1 to 1024", {}),
            (400, "invalid_input", "entity is empty", {"entities": [""]}),
            (400, "over_limit", "at most 1024", {"entities": ["price"] * 1025}),
            (400, "invalid_input", "not valid JSON", b""),
            (400, "invalid_input", "NUL", b'{"entities":["price"]}\0x'),
            (400, "invalid_input", "a number", b'{"entities":[1e999]}'),
            (400, "invalid_input", "twice", b'{"entities":["price"],"Entities":["cube"]}'),
            *((400, "invalid_input", "expected a body such as", body) for body in (
                ["price"], "price", {"entities": "price"}, {"entities": [1]}, {"entity": ["price"]},
                {"entities": {"entities": "price"}}, b'{"entities":' + b"[" * 100_000)),
            (400, "invalid_input", "leave out wait=accepted", SYNC, "?wait=accepted"),
            (504, "timed_out", "not settled within 50ms", SYNC, "?timeout=50ms"),
        ]:
            with self.subTest(request=str(request)[:60]):
                answer = self.sync(*request)
                self.assert_error(answer, status, cause)
                self.assertEqual(answer[1]["code"], code)

        def is_refused(body):
            status, answer = self.sync(body, "?timeout=1ms")
            return status == 503 and answer["error"]

        self.assertIn("too many syncs", eventually(lambda: is_refused({"entities": ["price"] * 1024}), "the limit"))
        waiting = [self.send("POST", "/v1/sync?timeout=5m", SYNC) for _ in range(257)]
        [surplus] = eventually(lambda: select.select(waiting, [], [], 0)[0], "the other limit")
        self.assert_error(self.answer_on(surplus), 503, "waiting for an answer")
        waiting.remove(surplus)
        shop.config.write_text("")
        self.broker.process.send_signal(signal.SIGHUP)
        self.assertEqual({self.answer_on(client)[1]["code"] for client in waiting}, {"unguarded"})


class Queries(HttpCase):
    def test_a_value_is_decoded_once_and_read_whole(self):
        self.start()
        for query in "", "&&", "wait=%61ccepted&", "timeout=1%6D&wait=accepted":
            self.assertEqual(self.ask("POST", "/v1/events?" + query, [])[0], 200, query)
        for query in ["wait", "=", "wait=%2561ccepted", "wait=accepted%00x", "wait=accepted=", "timeout=1m%",
                      "timeout=+1m"]:
            self.assertEqual(self.ask("POST", "/v1/events?" + query, [])[0], 400, query)
        for key in "%", "%4", "%4g", "%%41", "%4%41":
            self.assert_error(self.ask("PUT", f"/cache/cube/{key}/update"), 400, "%25")


class Roles(DescribedCase):
    def assert_shows(self, broker, role, term):
        """Holds every view of the role against the others, and returns the status."""
        self.turn_to(broker)
        leads = role == "leader"
        status = self.described("get", "/v1/status")[1]["broker"]
        self.assertEqual((status["role"], status["term"], bool(status["reason"])), (role, term, not leads))
        code, readiness = self.described("get", "/readyz")
        self.assertEqual((code, readiness["role"]), (200 if leads else 503, role))
        self.assertEqual(readiness.get("code"), None if leads else "no_leader")
        self.assertEqual(self.ask("GET", "/healthz")[0], 200)
        metrics = self.ask("GET", "/metrics")[1].decode().splitlines()
        self.assertLessEqual({f"wipecast_leading {leads:d}", f"wipecast_term {term}"}, set(metrics))
        checked = broker.cli("status", "--json", "--check")
        self.assertEqual(checked.returncode, 0 if leads and not json.loads(checked.stdout)["sources"] else 3, checked)
        for name in ("role", "term", "leader", "reason"):
            self.assertEqual(json.loads(checked.stdout)["broker"][name], status[name])
        return status

    def test_a_broker_with_its_own_store_leads_in_term_0(self):
        self.assertEqual(self.assert_shows(Broker(self), "leader", 0)["leader"], "")

    def test_only_the_leader_is_ready_and_nobody_is_without_the_database(self):
        with unittest.mock.patch.dict(ENVIRONMENT, WIPECAST_BROKER_CONFIG=str(Shop(self).config)):
            pair = BrokerPair(self, lease="1h")  # Nothing settles during the first lease.

        def check(leader, standby, term):
            self.assertIn(leader.address, self.assert_shows(leader, "leader", term)["leader"])
            self.assertIn(f"leader in term {term}: {leader.address}", leader.cli("status").stdout)
            self.assertIn(leader.address, self.assert_shows(standby, "standby", term)["leader"])
            words = standby.cli("status").stdout
            self.assertIn(f"standby in term {term}: {leader.address}", words)
            self.assertNotIn("no node", words)
            self.assert_error(self.ask("GET", "/readyz"), 503, f"stands by: {leader.address}")
            self.assert_error(self.ask("PUT", "/cache/cube/k/update"), 503, f"stands by: {leader.address}")
            self.assert_error(self.ask("POST", "/v1/sync", SYNC), 503, f"stands by: {leader.address}")

            self.turn_to(leader)
            syncing = self.send("POST", "/v1/sync?timeout=5m", SYNC)
            waiting = self.send("PUT", "/cache/cube/k/update?wait=settled&timeout=5m")
            eventually(lambda: status_of(leader)["events"], "it to be accepted")
            return waiting, syncing

        clients = pair.within_a_term(check)
        pair.database.stop()
        for client, advice in zip(clients, ("announce again", "sync again")):
            status, receipt = self.answer_on(client)
            self.assertEqual((status, receipt["state"], receipt["code"]), (503, "closed", "no_leader"), receipt)
            self.assertIn(advice, receipt["error"])
        for broker in pair.brokers:
            self.turn_to(broker)
            eventually(lambda: [status_of(broker)[name] for name in ("role", "leader")] == ["standby", ""], "no leader")
            self.assert_error(self.ask("GET", "/readyz"), 503, "stands by")

    def test_what_a_standby_says_cannot_steer_the_terminal(self):
        standby = self.enterContext(self.enterContext(zmq.Context()).socket(zmq.ROUTER))
        standby.setsockopt(zmq.LINGER, 0)
        port = standby.bind_to_random_port("tcp://127.0.0.1")
        record = ["0.1.0", 0, 0, 5, 1000, 0, 0, [0] * 6, 0, 1, 7, "\x1b[2J", "\x1b[2J\nall is well"]
        cli = Program(self, [PROGRAMS / "wipecast", "status", "--broker", f"tcp://127.0.0.1:{port}", "--timeout=30s"])

        def answer_until_it_ends():
            if standby.poll(10):
                peer, frame = standby.recv_multipart()
                kind, *fields = msgpack.unpackb(frame)
                if kind == "hello":
                    standby.send_multipart([peer, msgpack.packb(["standby", 0, 0, 0, fields[5], record])])
            return cli.process.poll() is not None

        eventually(answer_until_it_ends, "the status")
        self.assertIn("standby in term 7: \\x1b[2J\\nall is well\n", cli.out.read_text(), cli.log())
