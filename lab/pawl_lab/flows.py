"""UDP flows through a chain, with every datagram checked and every mapping noted."""

import selectors
import socket
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from .host import Host
from .pump import Pump
from .traffic import PATTERN, Address, TrafficError
from .waiting import wait_for

PORT = 9001
FULL_SIZE = 1472
ECHO, POKE = b"e", b"p"


def datagram(kind: bytes, flow: int, size: int) -> bytes:
    return kind + flow.to_bytes(3) + PATTERN[flow : flow + size - 4]


class Flows(Pump):
    """Each flow is a client socket, and the server echoes. Nothing is sent again unless asked."""

    def __init__(
        self, client: Host, server: Host, address: str, size: int = FULL_SIZE, port: int = PORT
    ) -> None:
        super().__init__()
        self._client, self._service, self._size = client, (address, port), size
        self.family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._server = server.open_socket(self.family, socket.SOCK_DGRAM)
        self._server.bind(self._service)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)
        self.sockets: list[socket.socket] = []
        # Where the server saw each flow come from.
        self.mappings: dict[int, set[Address]] = defaultdict(set)
        # At the client, by flow.
        self.arrivals: dict[bytes, Counter[int]] = {ECHO: Counter(), POKE: Counter()}
        self.wrong: list[tuple[int, bytes]] = []

    def open(self, count: int = 1) -> None:
        """Opens flows with one datagram each."""
        for _ in range(count):
            flow = len(self.sockets)
            connection = self._client.open_socket(self.family, socket.SOCK_DGRAM)
            connection.connect(self._service)
            self.sockets.append(connection)
            self._selector.register(connection, selectors.EVENT_READ, flow)
            self.send(flow)

    def send(self, flow: int) -> None:
        self.sockets[flow].send(datagram(ECHO, flow, self._size))

    def poke(self, flow: int) -> None:
        """Sends from the server, which only the flow's state in the chain can let through."""
        self._server.sendto(datagram(POKE, flow, self._size), self._mapping(flow))

    def answered(self) -> int:
        return len(self.arrivals[ECHO])

    def echo(self, flows: Iterable[int] | None = None, timeout: float = 30) -> None:
        chosen = range(len(self.sockets)) if flows is None else flows
        self._until_arrival(ECHO, self.send, chosen, timeout)

    def check_mappings(self, timeout: float = 30) -> None:
        """Every flow that the server has seen, with a reply or not, still has its own mapping.

        The server speaks first: a client's packet could make the same mapping anew.
        """
        self._until_arrival(POKE, self.poke, list(self.mappings), timeout)
        self.echo(timeout=timeout)
        if len({self._mapping(flow) for flow in list(self.mappings)}) != len(self.sockets):
            raise TrafficError(f"UDP flows share a mapping: {dict(self.mappings)}")
        if self.wrong:
            raise TrafficError(f"wrong bytes in {len(self.wrong)} datagrams: {self.wrong[0]}")

    def _mapping(self, flow: int) -> Address:
        mapping, *others = self.mappings[flow]
        if others:
            raise TrafficError(f"UDP flow {flow} has changed its mapping: {self.mappings[flow]}")
        return mapping

    def _until_arrival(
        self, kind: bytes, send: Callable[[int], None], flows: Iterable[int], timeout: float
    ) -> None:
        marks = {flow: self.arrivals[kind][flow] for flow in flows}

        def missing() -> list[int]:
            return [flow for flow, mark in marks.items() if self.arrivals[kind][flow] == mark]

        def arrived() -> bool:
            late = missing()
            for flow in late[:40]:  # More would overflow the server's socket.
                send(flow)
            return not late

        wait_for("a datagram on every flow", arrived, timeout, missing)

    def _close_sockets(self) -> None:
        self._selector.close()
        for each in (self._server, *self.sockets):
            each.close()

    def _step(self) -> None:
        for key, _ in self._selector.select(0.01):
            at_server = key.data is None
            receiver = self._server if at_server else self.sockets[key.data]
            data, source = receiver.recvfrom(65536)
            flow = int.from_bytes(data[1:4]) if at_server else key.data
            if data != datagram(data[:1], flow, self._size):
                self.wrong.append((flow, data))
            elif at_server:
                self.mappings[flow].add(source)
                self._server.sendto(data, source)
            else:
                self.arrivals[data[:1]][flow] += 1
