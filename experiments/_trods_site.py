"""The TRODS site with one object of each size, and its loads."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise

import _loads as loads
import _runner as runner
from pawl_lab import LabError, nginx, pair, phases, scenarios, trods
from pawl_lab.lab import SWITCH, Lab
from pawl_lab.settings import Settings

VICTIM = "server1"
WRK_CONNECTIONS = 32
# About that of an entry for wrk's request.
VALUE_BYTES = 400
PROTECTED = ("responses_ts", "responses_kv", "responses_peer")
SLOW_MEGABITS = 4
# A small window keeps the shaper's queue from hiding a stall.
SLOW_WINDOW = 16384


@dataclass
class Fetch:
    """When a download began, and when each piece of its response arrived."""

    begun: float = field(default_factory=time.monotonic)
    arrivals: list[float] = field(default_factory=list)

    def seconds(self) -> float:
        return self.arrivals[-1] - self.begun


class Site:
    def __init__(self, lab: Lab, words: list[str], sizes: list[int]) -> None:
        self.lab, self._ports = lab, iter(range(10000, 30000))
        self._contents = {size: os.urandom(size << 10) for size in sizes}
        for size, content in self._contents.items():
            (nginx.make_docroot(lab) / f"{size}k").write_bytes(content)
        scenarios.up("trods", lab, Settings.parse(words))
        self._client, self._address = lab.host("client"), lab.address("client")

    def total(self, *counters: str) -> int:
        controls = [self.lab.control(server) for server in self.lab.plan.servers]
        return sum(int(control.read(f"ha.{name}")) for control in controls for name in counters)

    def wrk(self, size: int, keeps_alive: bool, seconds: int) -> tuple[float, float]:
        """Requests a second, and the share of them that was protected."""
        url, headers = f"http://{pair.VIP}/{size}k", () if keeps_alive else loads.CLOSING
        before = self.total(*PROTECTED)
        requests, rate = loads.count_requests(self.lab, url, seconds, WRK_CONNECTIONS, headers)
        return rate, min(1, (self.total(*PROTECTED) - before) / requests)

    def saves_a_second(self, seconds: float) -> float:
        """memcached's own rate, with as many saves under way as wrk can cause."""
        save = b"set bench:%%d 0 60 %d\r\n%b\r\n" % (VALUE_BYTES, bytes(VALUE_BYTES))
        batch = b"".join(save % number for number in range(WRK_CONNECTIONS))
        answers = b"STORED\r\n" * WRK_CONNECTIONS
        server = self.lab.host(VICTIM)
        with (server if server.is_local else self._client).open_socket() as connection:
            connection.settimeout(30)
            connection.connect((self.lab.address(trods.MEMCACHED), trods.MEMCACHED_PORT))
            with connection.makefile("rb") as replies:
                begun, saves = time.monotonic(), 0
                while (taken := time.monotonic() - begun) < seconds:
                    connection.sendall(batch)
                    if replies.read(len(answers)) != answers:
                        raise LabError("memcached refused a save")
                    saves += WRK_CONNECTIONS
        return saves / taken

    def port(self) -> int:
        """A new one, which leads to the victim."""
        trods.wait_pool(self.lab, self.lab.plan.servers)
        return next(phases.ports_to(self.lab, VICTIM, self._address, self._ports))

    def fetch(
        self, size: int, port: int, window: int = 0, watch: Callable[[Fetch], None] | None = None
    ) -> Fetch:
        content, received = self._contents[size], bytearray()
        with self._client.open_socket() as connection:
            connection.settimeout(60)
            if window:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
            connection.bind(("", port))
            fetch = Fetch()
            connection.connect((pair.VIP, 80))
            connection.sendall(f"GET /{size}k HTTP/1.1\r\nHost: {pair.VIP}\r\n\r\n".encode())
            while (end := received.find(b"\r\n\r\n")) < 0 or len(received) < end + 4 + len(content):
                if not (data := connection.recv(1 << 20)):
                    raise LabError("a download was cut short")
                fetch.arrivals.append(time.monotonic())
                received += data
                if watch:
                    watch(fetch)
        if received[end + 4 :] != content:
            raise LabError("a download has wrong bytes")
        return fetch

    def seconds_with_failure(self, size: int, phase: phases.Phase) -> float | None:
        """None if a false alarm took the connection to another server first."""
        port = self.port()
        tripwire = phases.Tripwire(self.lab, phase, VICTIM, self._address, port)
        seconds = self.fetch(size, port).seconds()
        deadline = time.monotonic() + 2
        while not (has_hit := tripwire.packets() > 0) and time.monotonic() < deadline:
            time.sleep(0.01)
        if has_hit:
            trods.wait_pool(self.lab, self.lab.plan.servers[1:])
        tripwire.remove()
        return seconds if has_hit else None

    def stalls(self, size: int, age: float) -> tuple[float, float]:
        """The longest waits for a byte, before a power-off at that age and after it."""
        switch, link = self.lab.host(SWITCH), self.lab.port("client")
        switch.limit_rate(link, SLOW_MEGABITS)
        calm, is_slow = 0, True

        def watch(fetch: Fetch) -> None:
            nonlocal calm, is_slow
            if not calm and fetch.seconds() > age:
                calm = len(fetch.arrivals)
                self.lab.unplug(self.lab.host(VICTIM))
            # By then, more has come than was under way at the failure.
            if calm and is_slow and len(fetch.arrivals) > calm + 100:
                switch.limit_rate(link, 10_000)
                is_slow = False

        times = self.fetch(size, self.port(), SLOW_WINDOW, watch).arrivals
        survivors = map(self.lab.control, self.lab.plan.servers[1:])
        if not calm or not any(int(one.read("ha.recovered_download")) for one in survivors):
            raise LabError("the power-off missed the download")
        gaps = [later - earlier for earlier, later in pairwise(times)]
        return max(gaps[: calm - 1]), max(gaps[calm - 1 :])


@contextmanager
def new_site(words: list[str], sizes: list[int]) -> Iterator[Site]:
    """Sizes are in KiB."""
    with runner.new_lab() as lab:
        yield Site(lab, words, sizes)
