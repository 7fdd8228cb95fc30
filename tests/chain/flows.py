"""UDP flows through a chain, with every datagram checked and every mapping noted."""

import selectors
import socket
import threading
from collections import Counter, defaultdict

from pawl_lab.traffic import PATTERN
from pawl_lab.waiting import wait_for

PORT = 9001
FULL_SIZE = 1472
ECHO, POKE = b"e", b"p"


def datagram(kind, flow, size):
    return kind + flow.to_bytes(3) + PATTERN[flow : flow + size - 4]


class Flows:
    """Each flow is a client socket, and the server echoes. Nothing is sent again unless asked."""

    def __init__(self, client, server, address, size=FULL_SIZE):
        self._client, self._service, self._size = client, (address, PORT), size
        self.family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._server = server.open_socket(self.family, socket.SOCK_DGRAM)
        self._server.bind(self._service)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)
        self._running = True
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self.sockets = []
        self.mappings = defaultdict(set)  # Where the server saw each flow come from.
        self.arrivals = {ECHO: Counter(), POKE: Counter()}  # At the client, by flow.
        self.wrong = []

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._running = False
        self._thread.join()
        for each in (self._selector, self._server, *self.sockets):
            each.close()

    def open(self, count=1):
        """Opens flows with one datagram each."""
        for _ in range(count):
            flow, connection = (
                len(self.sockets),
                self._client.open_socket(self.family, socket.SOCK_DGRAM),
            )
            connection.connect(self._service)
            self._selector.register(connection, selectors.EVENT_READ, flow)
            self.sockets.append(connection)
            self.send(flow)

    def send(self, flow):
        self.sockets[flow].send(datagram(ECHO, flow, self._size))

    def poke(self, flow):
        """Sends from the server, which only the flow's state in the chain can let through."""
        (mapping,) = self.mappings[flow]
        self._server.sendto(datagram(POKE, flow, self._size), mapping)

    def answered(self):
        return len(self.arrivals[ECHO])

    def echo(self, flows=None):
        self._until_arrival(ECHO, self.send, range(len(self.sockets)) if flows is None else flows)

    def check_mappings(self):
        """Every flow that the server has seen, with a reply or not, still has its own mapping.

        The server speaks first: a client's packet could make the same mapping anew.
        """
        self._until_arrival(POKE, self.poke, list(self.mappings))
        self.echo()
        assert all(len(seen) == 1 for seen in self.mappings.values())
        assert len(set().union(*self.mappings.values())) == len(self.sockets)
        assert not self.wrong

    def _until_arrival(self, kind, send, flows):
        marks = {flow: self.arrivals[kind][flow] for flow in flows}

        def missing():
            return [flow for flow, mark in marks.items() if self.arrivals[kind][flow] == mark]

        def arrived():
            late = missing()
            for flow in late[:40]:  # More would overflow the server's socket.
                send(flow)
            return not late

        wait_for("a datagram on every flow", arrived, detail=missing)

    def _pump(self):
        while self._running:
            for key, _ in self._selector.select(0.01):
                data, source = key.fileobj.recvfrom(65536)
                flow = int.from_bytes(data[1:4]) if key.data is None else key.data
                if data != datagram(data[:1], flow, self._size):
                    self.wrong.append((flow, data))
                elif key.data is None:
                    self.mappings[flow].add(source)
                    self._server.sendto(data, source)
                else:
                    self.arrivals[data[:1]][flow] += 1
