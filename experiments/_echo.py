"""Timed connections between two hosts of a lab, made by pawl-echo."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from pawl_lab import LabError, pair, paths
from pawl_lab.host import Host

PORT = 9000


@dataclass(frozen=True)
class Times:
    """In milliseconds."""

    stall: float  # The longest that a message was under way, in one direction.
    silence: float  # The longest that no message arrived on any connection.
    round_trip: float  # The median.


class Echo:
    """A context manager, which is entered once all connections are open."""

    def __init__(
        self,
        client: Host,
        server: Host,
        source: str,
        connections: int,
        rate: int,
        service: tuple[str, int] = (pair.VIP, 80),
    ) -> None:
        self._settings = {
            "client": client.local_netns(),
            "server": server.local_netns(),
            "source": source,
            "address": service[0],
            "port": service[1],
            "listen": PORT,
            "connections": connections,
            "rate": rate,
        }

    def __enter__(self) -> Self:
        words = [f"{name}={value}" for name, value in self._settings.items()]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            [paths.pawl().with_name("pawl-echo"), *words],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        try:
            self._answer()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()

    def times(self) -> Times:
        """Since the last call. It waits for the messages that are under way."""
        answer = self._ask("report")
        if not answer.pop("exchanges"):
            raise LabError("pawl-echo exchanged no message")
        return Times(**{name: microseconds / 1000 for name, microseconds in answer.items()})

    def watch(self, seconds: float) -> Times:
        """The `times` after this much longer."""
        time.sleep(seconds)
        return self.times()

    def forget(self) -> None:
        """Starts the next `times` from now, however soon after the last."""
        self._ask("report")

    def check(self) -> None:
        """Fails unless every connection still works."""
        self._ask("check")

    def _ask(self, command: str) -> dict[str, float]:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # Its last words say why.
            self._process.stdin.write(f"{command}\n".encode())
        return self._answer()

    def _answer(self) -> dict[str, float]:
        assert self._process.stdout
        line = self._process.stdout.readline().decode()
        if not line.startswith("{"):
            raise LabError(line.strip() or "pawl-echo ended")
        return dict(json.loads(line))
