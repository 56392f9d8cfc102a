"""A proxy that speaks TLS to PostgreSQL's clients, in the longest records that TLS allows, as cloud proxies do."""

import contextlib
import select
import socket
import socketserver
import ssl
import subprocess
import threading

RECORD_BYTES = 16384
TLS_REQUEST = bytes.fromhex("0000000804d2162f")
READY_FOR_QUERY = b"Z\0\0\0\5"


class Link(socketserver.BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as database:
            first = self.request.recv(len(TLS_REQUEST), socket.MSG_WAITALL)
            if first != TLS_REQUEST:
                self.server.plain_logins += 1
                database.sendall(first)
                self.pump(self.request, database)
                return
            self.request.sendall(b"S")
            with self.server.tls.wrap_socket(self.request, server_side=True) as client:
                self.pump(client, database)

    @staticmethod
    def pump(client, database):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        answer = b""
        while True:
            source = select.select([client, database], [], [])[0][0]
            if not (data := source.recv(4 * RECORD_BYTES)):
                return
            if source is client:
                database.sendall(data)
                continue
            answer += data
            if answer[-6:-1] == READY_FOR_QUERY:
                # The odd bytes go first, so that the answer ends with a full record.
                odd = len(answer) % RECORD_BYTES
                client.sendall(answer[:odd])
                client.sendall(answer[odd:])
                answer = b""


class TlsProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, case, target_port):
        super().__init__(("127.0.0.1", 0), Link)
        self.port, self.target, self.plain_logins = self.server_address[1], ("127.0.0.1", target_port), 0
        key, certificate = (case.folder() / name for name in ("key.pem", "certificate.pem"))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=proxy",
                        "-keyout", key, "-out", certificate], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        case.addCleanup(self.server_close)
        case.addCleanup(self.shutdown)
