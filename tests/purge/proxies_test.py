"""The configurations of docs/proxies.md, on Debian's Varnish and nginx."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import Broker, Case
from mock_proxy import ready, receipt_of
from proxy_page import Nginx, Varnish, ask


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        if "varies" in self.path:
            self.send_header("Vary", "Accept-Language")
        self.send_header("Content-Length", "1")
        self.end_headers()
        self.wfile.write(self.server.version.encode())

    do_PURGE = do_BAN = do_GET  # As some frameworks do.

    def log_message(self, *_):
        pass


class ProxiesTest(Case):
    def check(self, kind, mistakes, *more_copies):
        origin = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=origin.serve_forever, args=(0.01,)).start()
        self.addCleanup(origin.server_close)
        self.addCleanup(origin.shutdown)
        broker = Broker(self)
        proxy = kind(self, origin.server_port)
        # No second purge comes within the test, so what is cached stays so until an event.
        purger = ready(broker.start_cli(*proxy.purge_words, "--json", "--again", "1h"))

        def versions(*targets):
            return {ask(proxy.port, target, headers={"Host": "shop.example", "Accept-Language": language})[1]
                    for target in targets for language in ("en", "fr")}

        plain = ["/p/tea", "/p/a%3Ab%20%C3%A9", "/p/" + "l%2B" * 500]
        other_copies = ["/p/tea?ref=mail", "/p/t%65a", "/p/a:b%20%c3%a9", "/p/varies", *more_copies]
        origin.version = "1"
        self.assertEqual(versions(*plain, *other_copies, "/p/kept"), {"1"})
        origin.version = "2"
        self.assertEqual(versions(*plain), {"1"})
        for key in "tea", "a:b é", "l+" * 500, "varies", "never-cached":
            self.assertEqual(receipt_of(broker, key, "product")["applied"], 1, purger.log())
        self.assertEqual((versions(*plain, *other_copies), versions("/p/kept")), ({"2"}, {"1"}))

        origin.version = "3"
        self.assertIn("1 applied", broker.cli("reset", "product").stdout)
        self.assertEqual(versions(*plain, *other_copies, "/p/kept"), {"3"})
        origin.version = "4"
        self.assertEqual(versions(*plain), {"3"})
        self.assertNotIn("threw", purger.log())

        for port, method, target in mistakes(proxy):
            with self.subTest(f"{method} {target} drops nothing, so it must not pass for a success"):
                self.assertIn(ask(port, target, method)[0], (400, 405))

    def test_varnish(self):
        wrong = [("PURGE", "/product/tea"), ("PURGE", "/p/"), ("PURGE", "/p/a/b"), ("BAN", "/product/")]
        self.check(Varnish, lambda proxy: [(proxy.port, *request) for request in wrong], "/%70/tea")

    def test_nginx(self):
        self.check(Nginx, lambda proxy: [(proxy.port, "PURGE", "/p/tea"), (proxy.purge_port, "PURGE", "/p/")])
