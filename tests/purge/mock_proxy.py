"""A server that records purges, and a purger for it."""

import json
import threading
import time
from collections import namedtuple
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import PATIENCE, eventually

RESET = "BAN /"
Request = namedtuple("Request", "line headers time")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        request = Request(self.requestline.removesuffix(" HTTP/1.1"), self.headers, time.monotonic())
        self.server.requests.append(request)
        self.send_response(self.server.answer(request))
        self.send_header("Content-Length", "7" if self.command == "HEAD" else "0")
        self.end_headers()

    do_PURGE = do_BAN = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass


class MockProxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, case, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: 200
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        for step in self.server_close, self.shutdown, self.released.set:
            case.addCleanup(step)

    def hold(self, request):
        self.released.wait(PATIENCE)
        return 200

    def handle_error(self, *_):
        """A purger that is stopped hangs up."""

    def lines(self):
        return [request.line for request in self.requests]

    def await_line(self, line, count=1):
        eventually(lambda: self.lines().count(line) >= count, f"{count} of {line}")

    def purge_words(self, *words, again="100ms"):
        return ["purge", "page", "--name=edge-1", "--json", "--again", again, "--request",
                f"PURGE {self.url}/p/{{key}}", "--reset-request", f"BAN {self.url}/", *words]


def ready(program):
    eventually(lambda: program.json_lines("ready") or program.process.poll() is not None, "the command")
    assert program.process.poll() is None, program.log()
    return program


def receipt_of(broker, key, entity="page"):
    done = broker.cli("announce", "--json", entity, "update", key)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def announce_keys(case, broker, keys, entity="page"):
    """Returns when they are accepted."""
    file = case.folder() / "events.jsonl"
    file.write_text("".join(json.dumps({"entity": entity, "action": "update", "key": key}) + "\n" for key in keys))
    done = broker.cli("announce", "--file", file, "--wait", "accepted")
    assert done.returncode == 0, done.stderr


def node_status(broker, name="edge-1"):
    return next((node for node in json.loads(broker.cli("status", "--json").stdout)["nodes"] if node["name"] == name),
                None)


def kill(program):
    program.process.kill()
    program.process.wait(PATIENCE)
