"""TCP connections that open at an even pace, rest, and must then still work."""

import asyncio
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self

from pawl_lab.host import Host

MESSAGE_BYTES = 16
# For an answer. It allows three retransmissions of a message, or one of a SYN.
PATIENCE_SECONDS = 2.5


@dataclass
class Life:
    """Of one connection, in monotonic seconds. What did not happen has no time."""

    opened: float | None = None
    completed: float | None = None

    def is_open_at(self, moment: float) -> bool:
        return self.opened is not None and self.opened <= moment < (self.completed or float("inf"))


class Churn:
    """A context manager. Each connection has a message echoed, rests, does so again, and closes."""

    def __init__(
        self, client: Host, server: Host, service: tuple[str, int], rate: int, rest: float
    ) -> None:
        self.lives: list[Life] = []
        # The addresses that the server saw its clients at.
        self.sources: set[str] = set()
        self._client, self._service, self._rate, self._rest = client, service, rate, rest
        self._listener = server.call(lambda: socket.create_server(service, backlog=4096))
        self._stopping = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._running = self._thread.submit(self._client.call, lambda: asyncio.run(self._run()))
        return self

    def __exit__(self, *_: object) -> None:
        """Opens no more, and waits until each has completed or failed."""
        self._stopping.set()
        with self._thread, self._listener:
            self._running.result()

    async def _run(self) -> None:
        server = await asyncio.start_server(self._echo, sock=self._listener, backlog=4096)
        with closing(server):
            async with asyncio.TaskGroup() as clients:
                began = time.monotonic()
                while not self._stopping.is_set():
                    self.lives.append(Life())
                    clients.create_task(self._live(len(self.lives), self.lives[-1]))
                    await asyncio.sleep(began + len(self.lives) / self._rate - time.monotonic())

    async def _echo(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.sources.add(writer.get_extra_info("peername")[0])
        # The end of the run cancels those whose clients were cut off.
        with closing(writer), suppress(OSError, asyncio.CancelledError):
            while message := await reader.read(MESSAGE_BYTES):
                writer.write(message)

    async def _live(self, number: int, life: Life) -> None:
        message = number.to_bytes(MESSAGE_BYTES)

        async def is_echoed() -> bool:
            writer.write(message)
            echo = await asyncio.wait_for(reader.readexactly(MESSAGE_BYTES), PATIENCE_SECONDS)
            return echo == message

        with suppress(OSError, EOFError):
            opening = asyncio.open_connection(*self._service)
            reader, writer = await asyncio.wait_for(opening, PATIENCE_SECONDS)
            life.opened = time.monotonic()
            with closing(writer):
                if await is_echoed():
                    await asyncio.sleep(self._rest)
                    if await is_echoed():
                        life.completed = time.monotonic()
