"""pawl-bulk's server on a pair of FT-TCP nodes, or on a bare host, and its loads."""

import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import _bulk as bulk
import _runner as runner
from pawl_lab import LabError, fttcp, pair
from pawl_lab.lab import SWITCH, Lab
from pawl_lab.settings import Settings
from pawl_lab.waiting import wait_for

PORT = 9000
LINK_MEGABITS = 1000
NO_LIMIT = 1_000_000
MESSAGE = bytes(1024)
CALM_EXCHANGES = 50


class Site:
    """With NODES=0, the server runs on node1's own interface."""

    def __init__(self, lab: Lab, words: list[str]) -> None:
        self.lab = lab
        settings = Settings.parse(words)
        nodes = settings.get("NODES", "2")
        self.is_replicated = nodes == "2"
        self._is_hot = self.is_replicated and settings.get("BACKUP") != "cold"
        server = fttcp.Server(PORT, bulk.server_command(PORT))
        pair.add_client(lab, settings)
        fttcp.add_nodes(lab, settings, server)
        if nodes == "0":
            lab.host("node1").ip(f"address add {pair.VIP}/24 dev eth0")
            lab.serve(lab.host("node1"), PORT, "server", *server.command())

    def ft(self, node: str, handler: str) -> str:
        return self.lab.control(node).read(f"ft.{handler}")

    def shape_links(self) -> None:
        """Every port of the switch, on the data network and on the sync network alike."""
        switch = self.lab.host(SWITCH)
        for name, plan in self.lab.plan.hosts.items():
            for index in range(len(plan.addresses)):
                switch.limit_rate(self.lab.port(name, f"eth{index}"), LINK_MEGABITS)

    def transfer(
        self, direction: str, connections: int, milliseconds: int, mebibytes: int
    ) -> tuple[int, float]:
        """The bytes moved and the seconds taken. It leaves a hot backup with nothing to replay."""
        client, to = self.lab.host("client"), (pair.VIP, PORT)
        moved = bulk.transfer(client, to, direction, milliseconds, connections, mebibytes)
        if self._is_hot:
            wait_for("the replay", lambda: self.ft("node2", "replay_lag_bytes") == "0", 120)
        return moved

    def longest_exchange_at_power_off(self) -> float:
        """In seconds, of one message at a time that the server echoes."""
        with self.lab.host("client").open_socket() as connection, ThreadPoolExecutor(1) as thread:
            connection.settimeout(120)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.connect((pair.VIP, PORT))
            connection.sendall(b"e")
            for _ in range(CALM_EXCHANGES):
                _exchange(connection)
            self._require_first_roles()
            # Ending its processes would take the processor from the recovery.
            unplugged = thread.submit(self.lab.unplug, self.lab.host("node1"))
            longest = 0.0
            while not unplugged.done():
                longest = max(longest, _exchange(connection))
            unplugged.result()
            longest = max(longest, *(_exchange(connection) for _ in range(CALM_EXCHANGES)))
        return longest

    def recovery_seconds(self) -> float:
        self._require_first_roles()
        self.lab.kill("node1")
        wait_for("the recovery", lambda: self.ft("node2", "state") == "live", 120)
        return int(self.ft("node2", "recovery_us")) / 1e6

    def _require_first_roles(self) -> None:
        if (self.lab.role("node1"), self.lab.role("node2")) != ("primary", "replica"):
            raise LabError("the pair lost its protection before the power-off")


def _exchange(connection: socket.socket) -> float:
    time.sleep(0.001)
    begun, echoed = time.monotonic(), b""
    connection.sendall(MESSAGE)
    while len(echoed) < len(MESSAGE) and (data := connection.recv(len(MESSAGE))):
        echoed += data
    if echoed != MESSAGE:
        raise LabError("the echo is wrong, or was cut short")
    return time.monotonic() - begun


@contextmanager
def new_site(words: list[str]) -> Iterator[Site]:
    with runner.new_lab() as lab:
        yield Site(lab, words)
