"""Many TCP connections between two hosts, with both streams of each checked byte by byte.

Every end sends its own number and then its own stretch of a random pattern. So a receiver can check
what it gets without knowing which connection it accepted, and `verify` finds crossed sessions.
"""

import itertools
import os
import random
import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from . import LabError
from .host import Host
from .pump import Pump
from .waiting import wait_for

Address = tuple[str, int]

# A prime, so that no slip by a power of two goes unseen.
PERIOD = 1_000_003
CHUNK = 1 << 18
HEADER = 4
ENDLESS = 1 << 62
_CYCLE = random.Random(0).randbytes(PERIOD)
PATTERN = _CYCLE + _CYCLE[:CHUNK]


class TrafficError(LabError):
    """A connection broke, or delivered something other than what was sent."""


def _position(number: int, offset: int) -> int:
    return (number * 7919 + offset) % PERIOD


def _prefer_cubic(connection: socket.socket) -> None:
    """BBR takes the loss under overload for a policer, and may then crawl for minutes."""
    with suppress(OSError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"cubic")


@dataclass(eq=False)
class End:
    """One end of one connection."""

    number: int
    connection: socket.socket
    owed: int
    sent: int = 0
    received: int = 0
    header: bytes = b""
    sent_fin: bool = False
    received_fin: bool = False
    error: str | None = None
    next_write: float = 0
    last_arrival: float = 0
    longest_stall: float = 0

    @property
    def peer(self) -> int:
        return int.from_bytes(self.header)

    @property
    def is_closed(self) -> bool:
        return self.sent_fin and self.received_fin and not self.error

    def send(self, most: int) -> None:
        if self.sent < HEADER:
            data = memoryview(self.number.to_bytes(HEADER))[self.sent :]
        else:
            start = _position(self.number, self.sent)
            data = memoryview(PATTERN)[start : start + most]
        count = self.connection.send(data[: self.owed])
        self.sent += count
        self.owed -= count

    def receive(self) -> None:
        in_header = self.received < HEADER
        data = self.connection.recv(HEADER - self.received if in_header else CHUNK)
        if in_header:
            self.header += data
        elif not PATTERN.startswith(data, _position(self.peer, self.received)):
            self.error = f"wrong bytes among the {len(data)} at offset {self.received}"
        self.received += len(data)
        self.received_fin = not data
        now = time.monotonic()
        self.longest_stall = max(self.longest_stall, now - (self.last_arrival or now))
        self.last_arrival = now


def _check_pair(client: End, server: End | None) -> None:
    if not server or server.peer != client.number:
        raise TrafficError(f"client {client.number} has no server of its own")
    if (client.sent, server.sent) != (server.received, client.received):
        raise TrafficError(f"bytes are missing or repeated: {client}, {server}")


@dataclass
class Side:
    """The clients or the servers. What they are told also holds for ends that come later."""

    name: str
    lock: threading.Lock
    ends: list[End] = field(default_factory=list)
    reading: bool = True
    closing: bool = False
    owed: int = 0

    def send(self, count: int) -> None:
        """Each end sends `count` bytes from now on, in place of what it had left to send."""
        with self.lock:
            self.owed = count
            for end in self.ends:
                end.owed = count

    def close(self) -> None:
        """Each end sends a FIN after what it has left to send."""
        self.closing = True

    def received(self) -> list[int]:
        return [end.received for end in self.ends]


class Traffic(Pump):
    """A context manager: a thread moves the bytes until it ends. `chunk` bounds each write."""

    def __init__(
        self,
        client: Host,
        server: Host,
        port: int,
        chunk: int = 1 << 16,
        family: int = socket.AF_INET,
    ) -> None:
        super().__init__()
        self._lock = threading.Lock()
        self.clients = Side("client", self._lock)
        self.servers = Side("server", self._lock)
        # Seconds that each end waits after a write.
        self.pause = 0.0
        self._client = client
        self._numbers = itertools.count(1)
        self._chunk = min(chunk, CHUNK)
        self.listener = server.call(
            lambda: socket.create_server(("", port), family=family, backlog=4096)
        )
        _prefer_cubic(self.listener)
        self.listener.setblocking(False)
        self._listening = True

    def ends(self) -> list[End]:
        return self.clients.ends + self.servers.ends

    def connect(
        self, service: Address, count: int, prepare: Callable[[socket.socket], None] | None = None
    ) -> None:
        """Starts `count` handshakes, without waiting for them."""
        family = socket.AF_INET6 if ":" in service[0] else socket.AF_INET
        for connection in self._client.call(lambda: [socket.socket(family) for _ in range(count)]):
            _prefer_cubic(connection)
            if prepare:
                prepare(connection)
            connection.setblocking(False)
            with suppress(BlockingIOError):
                connection.connect(service)
            with self._lock:
                self._add(self.clients, connection)

    def stop_listening(self) -> None:
        """Frees the server's port for other traffic. The connections go on."""
        self._listening = False
        wait_for("the listener to close", lambda: self.listener.fileno() < 0)

    def send(self, count: int) -> None:
        self.clients.send(count)
        self.servers.send(count)

    def raise_errors(self) -> None:
        if errors := [end.error for end in self.ends() if end.error]:
            raise TrafficError(f"{errors[0]} ({self.summary()})")

    def wait(self, what: str, condition: Callable[[], object], timeout: float = 60) -> None:
        """Waits for a condition, but fails as soon as any connection does."""

        def met() -> object:
            self.raise_errors()
            return condition()

        wait_for(what, met, timeout, self.summary)

    def wait_delivered(self, timeout: float = 60) -> None:
        """Waits until every connection is accepted, and all that was to be sent has arrived."""

        def delivered() -> bool:
            with self._lock:
                ends = self.ends()
                return (
                    self._has_accepted_all()
                    and not any(end.owed for end in ends)
                    and sum(end.sent - end.received for end in ends) == 0
                )

        self.wait("all bytes to arrive", delivered, timeout)

    def wait_progress(self, *sides: Side) -> None:
        """Waits until every end, of both sides by default, receives more than it has now."""
        self.wait("all accepts", self._has_accepted_all)
        ends = [end for side in sides or (self.clients, self.servers) for end in side.ends]
        marks = [(end, end.received) for end in ends]
        self.wait("progress", lambda: all(end.received > mark for end, mark in marks))

    def wait_fresh_bytes(self, timeout: float = 60) -> None:
        """Waits until every end receives bytes that have yet to be sent, which no buffer holds."""
        self.wait("all accepts", self._has_accepted_all)
        self.wait("all headers", lambda: all(end.received >= HEADER for end in self.ends()))
        sent = {end.number: end.sent for end in self.ends()}
        ends = self.ends()
        self.wait(
            "fresh bytes", lambda: all(end.received > sent[end.peer] for end in ends), timeout
        )

    def finish(self, timeout: float = 120) -> int:
        """Sends a little more on each open stream, closes, and returns what `verify` does."""
        for side in (self.clients, self.servers):
            side.reading = True
            if not side.closing:
                side.send(20_000)
        self.wait_delivered(timeout)
        for closer, reader in ((self.clients, self.servers), (self.servers, self.clients)):
            closer.close()
            self._wait_fins(reader, timeout)
        return self.verify()

    def verify(self) -> int:
        """Checks that the ends pair up and got all that was sent. Returns the number of pairs."""
        servers = {end.number: end for end in self.servers.ends}
        for client in self.clients.ends:
            _check_pair(client, servers.pop(client.peer, None))
        if servers:
            raise TrafficError(f"{len(servers)} accepted connections have no client")
        return len(self.clients.ends)

    def take_closed(self) -> list[End]:
        """Checks and forgets the closed connections. Returns each client and then its server."""
        closed: list[End] = []
        with self._lock:
            servers = {end.number: end for end in self.servers.ends if end.is_closed}
            for client in self.clients.ends:
                if client.is_closed and (server := servers.pop(client.peer, None)):
                    _check_pair(client, server)
                    closed += (client, server)
            for side in (self.clients, self.servers):
                side.ends = [end for end in side.ends if end not in closed]
        for end in closed:
            end.connection.close()
        return closed

    def take_longest_stall(self) -> float:
        """The longest time for which any end received nothing, since the last call."""
        with self._lock:
            longest = max(end.longest_stall for end in self.ends())
            for end in self.ends():
                end.longest_stall = 0
        return longest

    def summary(self) -> str:
        return "; ".join(
            f"{len(side.ends)} {side.name}s sent {sum(end.sent for end in side.ends)} bytes, "
            f"received {sum(side.received())} and {sum(end.received_fin for end in side.ends)} "
            f"FINs, {sum(bool(end.error) for end in side.ends)} failed"
            for side in (self.clients, self.servers)
        )

    def _has_accepted_all(self) -> bool:
        return len(self.clients.ends) == len(self.servers.ends)

    def _wait_fins(self, side: Side, timeout: float) -> None:
        self.wait("the FINs", lambda: all(end.received_fin for end in side.ends), timeout)

    def _add(self, side: Side, connection: socket.socket) -> None:
        side.ends.append(End(next(self._numbers), connection, side.owed))

    def _close_sockets(self) -> None:
        self.listener.close()
        for end in self.ends():
            end.connection.close()

    def _step(self) -> None:
        poll, watched = select.poll(), {}
        if self._listening:
            poll.register(self.listener, select.POLLIN)
        else:
            self.listener.close()
        for side in (self.clients, self.servers):
            for end in side.ends:
                if events := self._interest(side, end):
                    poll.register(end.connection, events)
                    watched[end.connection.fileno()] = side, end
        # The timeout is how soon an idle loop notices new orders.
        for descriptor, events in poll.poll(10):
            with self._lock:
                if descriptor in watched:
                    self._serve(*watched[descriptor], events)
                else:
                    self._accept()

    def _accept(self) -> None:
        with suppress(BlockingIOError):
            while True:
                connection, _ = self.listener.accept()
                connection.setblocking(False)
                self._add(self.servers, connection)

    @staticmethod
    def _interest(side: Side, end: End) -> int:
        read = side.reading and not end.received_fin
        write = (end.owed or side.closing) and not end.sent_fin
        write = write and time.monotonic() >= end.next_write
        return 0 if end.error else select.POLLIN * read | select.POLLOUT * write

    def _serve(self, side: Side, end: End, events: int) -> None:
        try:
            if events & select.POLLERR:
                code = end.connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
                raise OSError(code, os.strerror(code))
            if events & select.POLLIN:
                end.receive()
            if events & select.POLLOUT and end.owed:
                end.send(self._chunk)
                end.next_write = time.monotonic() + self.pause
            elif events & select.POLLOUT and side.closing:
                end.connection.shutdown(socket.SHUT_WR)
                end.sent_fin = True
        except BlockingIOError:
            pass
        except OSError as error:
            end.error = f"{side.name} {end.number}: {error.strerror}"
