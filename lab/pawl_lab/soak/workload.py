"""The soak's traffic: long streams, idle connections, short ones and UDP flows, all checked."""

import itertools
import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

from .. import LabError
from ..flows import Flows
from ..lab import Lab
from ..traffic import ENDLESS, HEADER, Address, Traffic, TrafficError
from ..waiting import wait_for

# The pace leaves the machine nearly idle. Times are in seconds.
STREAMS, STREAM_WRITE, STREAM_PAUSE = 8, 16_384, 0.1
IDLE_GROUP, IDLE_TIMES, IDLE_BYTES = 10, (30, 900), 3000
SHORT_INTERVAL, SHORT_SIZES, MOST_SHORT = 0.05, (HEADER, 100, 1500, 10_000, 100_000), 200
# Of the patience. No fault starts while a short connection has been the oldest for longer.
STRAGGLER_SHARE = 1 / 6
STANDING_FLOWS, MOST_NEW_FLOWS = 20, 200
# Each fault's flows have a port of their own, so a late datagram is not taken for a later flow's.
NEW_FLOW_PORTS = range(10_000, 20_000)


class Workload:
    """A context manager. `patience` is how long, in seconds, anything may be stuck."""

    def __init__(self, lab: Lab, service: Address, has_udp: bool, seed: int, patience: float):
        self._hosts = lab.host("client"), lab.host("server")
        self._service, self._has_udp, self._patience = service, has_udp, patience
        self._chance = random.Random(seed)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._opener = threading.Thread(target=self._keep_opening, daemon=True)
        self._failure: Exception | None = None
        self._ports = itertools.cycle(NEW_FLOW_PORTS)
        self._standing_flows: Flows | None = None
        self._new_flows: Flows | None = None
        self._oldest_short = (0, 0.0)
        self._opened = self._newest_closed = 0
        self.connections = self.flows = self.bytes = 0

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._streams = self._lasting(stack, STREAMS)
            self._streams.pause = STREAM_PAUSE
            self._streams.send(ENDLESS)
            self._idle = {seconds: self._lasting(stack, IDLE_GROUP) for seconds in IDLE_TIMES}
            self._last_used = dict.fromkeys(IDLE_TIMES, time.monotonic())
            self._short = stack.enter_context(Traffic(*self._hosts, self._service[1]))
            self._short.servers.owed = HEADER
            self._short.clients.close()
            self._short.servers.close()
            if self._has_udp:
                self._standing_flows = stack.enter_context(Flows(*self._hosts, self._service[0]))
                self._standing_flows.open(STANDING_FLOWS)
                self._standing_flows.echo()
            self._opener.start()
            stack.callback(self._stop_opening)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wait(self, what: str, condition: Callable[[], object]) -> None:
        """Waits for a condition, but fails as soon as any connection does."""

        def met() -> object:
            if self._failure:
                raise self._failure
            for traffic in (self._streams, self._short, *self._idle.values()):
                traffic.raise_errors()
            return condition()

        wait_for(what, met, self._patience)

    def wait_offered(self) -> None:
        """Waits until the peers have written more, or tried a new connection."""
        mark = self._offered()
        self.wait("the peers to send", lambda: self._offered() > mark)

    def wait_served(self) -> None:
        """Waits until each stream has carried new bytes both ways, and a new connection is over."""
        self._streams.wait_fresh_bytes(self._patience)
        newest = max([self._newest_closed, *(end.number for end in self._short.ends())])
        self.wait("a new connection to finish", lambda: self._newest_closed > newest)
        # Faults come so thickly that each of its ever rarer tries could meet another outage.
        number, since = self._oldest_short
        if time.monotonic() > since + self._patience * STRAGGLER_SHARE:
            clients = self._short.clients
            self.wait(
                "a straggler to finish", lambda: all(e.number != number for e in clients.ends)
            )

    @contextmanager
    def opening_flows(self) -> Iterator[None]:
        """UDP flows are opened meanwhile. Afterwards they, and the old ones, must be mapped."""
        if not self._standing_flows:
            yield
            return
        with Flows(*self._hosts, self._service[0], port=next(self._ports)) as flows:
            self._new_flows = flows
            try:
                yield
            finally:
                with self._lock:
                    self._new_flows = None
            for each in (flows, self._standing_flows):
                each.check_mappings(self._patience)
            self.flows += len(flows.sockets)

    def use_idle_connections(self) -> None:
        """Those that have been idle for their time."""
        for seconds, traffic in self._idle.items():
            if time.monotonic() >= self._last_used[seconds] + seconds:
                self._exchange(traffic)
                self._last_used[seconds] = time.monotonic()

    def finish(self) -> None:
        """Every connection must still work, and close in order with every byte delivered."""
        self._stop_opening()

        def short_ones_are_over() -> bool:
            self._collect_short()
            return not self._short.ends()

        self.wait("the short connections to finish", short_ones_are_over)
        for traffic in self._idle.values():
            self._exchange(traffic)
        for traffic in (self._streams, *self._idle.values()):
            self.connections += traffic.finish(self._patience)
            self.bytes += sum(end.received for end in traffic.ends())
        self.flows += STANDING_FLOWS * self._has_udp

    def _lasting(self, stack: ExitStack, count: int) -> Traffic:
        traffic = stack.enter_context(Traffic(*self._hosts, self._service[1], STREAM_WRITE))
        traffic.send(IDLE_BYTES)
        traffic.connect(self._service, count)
        traffic.wait_delivered(self._patience)
        traffic.stop_listening()
        return traffic

    def _exchange(self, traffic: Traffic) -> None:
        # The server speaks first: a client's segment could make lost state anew.
        for side in (traffic.servers, traffic.clients):
            side.send(IDLE_BYTES)
            traffic.wait_delivered(self._patience)

    def _offered(self) -> int:
        return self._opened + sum(end.sent for end in self._streams.ends())

    def _stop_opening(self) -> None:
        self._stopping.set()
        self._opener.join()

    def _keep_opening(self) -> None:
        try:
            while not self._stopping.wait(SHORT_INTERVAL):
                self._collect_short()
                self._open_short()
                self._send_datagrams()
        except (LabError, OSError) as error:
            self._failure = error

    def _open_short(self) -> None:
        if len(self._short.clients.ends) < MOST_SHORT:
            for side in (self._short.clients, self._short.servers):
                side.owed = self._chance.choice(SHORT_SIZES)
            self._short.connect(self._service, 1)
            self._opened += 1

    def _collect_short(self) -> None:
        closed = self._short.take_closed()
        self._newest_closed = max([self._newest_closed, *(end.number for end in closed[::2])])
        self.connections += len(closed) // 2
        self.bytes += sum(end.received for end in closed)
        if ends := self._short.clients.ends:
            number, since = self._oldest_short
            if ends[0].number != number:
                self._oldest_short = ends[0].number, time.monotonic()
            elif time.monotonic() > since + self._patience:
                raise TrafficError(f"a short connection is stuck: {ends[0]}")

    def _send_datagrams(self) -> None:
        if self._standing_flows:
            self._standing_flows.send(self._chance.randrange(STANDING_FLOWS))
        with self._lock:
            if self._new_flows and len(self._new_flows.sockets) < MOST_NEW_FLOWS:
                self._new_flows.open()
