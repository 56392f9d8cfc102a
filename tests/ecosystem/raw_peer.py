"""Sessions spoken by hand, any number over one connection, for loads that real nodes would make too slowly."""

import msgpack
import zmq

from harness import PATIENCE


class RawPeer:
    def __init__(self, case, address):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        self.socket.linger = 0
        self.socket.sndhwm = self.socket.rcvhwm = 0
        self.socket.rcvtimeo = PATIENCE * 1000
        self.socket.connect(address)
        case.addCleanup(self.socket.close)
        self.header = None

    def send(self, kind, *fields):
        self.socket.send(msgpack.packb([kind, *self.header, *fields]))

    def receive(self, kind):
        """The next message of this type, without the type."""
        while (message := msgpack.unpackb(self.socket.recv()))[0] != kind:
            pass
        return message[1:]

    def join(self, secret, *optional):
        self.header = [0, 0, secret]
        self.send("hello", 1, 1, 1, secret, f"application-server-{secret}", "host", False, 0, 0, 0, *optional)
        self.header[:2] = self.receive("welcome")[:2]

    def subscribe(self, entity):
        self.send("subscribe", 1, [], [[entity, False, 0, 0]], True, False, 0, "")
        self.receive("subscribed")

    def announce(self, number, entity):
        self.send("announce", 1, [[number, entity, 1, b"\x01\x00\x01\x00k"]])
