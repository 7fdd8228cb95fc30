"""The server's end of the control protocol, with the same limits as a node's."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pawl_lab import chain_framing as framing
from pawl_lab.chain_control_link import Answer

from . import RefusalError, log

NAME = "pawl-agent"
LONGEST_HELLO = 256
HANDSHAKE_TIMEOUT = 5
IDLE_TIMEOUT = 20
MOST_STRANGERS = 128
MOST_SESSIONS = 64
MOST_UNDER_WAY = 256
SIGN_OF_LIFE_INTERVAL = 0.25
COMPLAINT_INTERVAL = 1
LONGEST_REFUSAL = 4000


class BreachError(Exception):
    """The peer broke the protocol. `counter` says how."""

    def __init__(self, counter: str, message: str) -> None:
        super().__init__(message)
        self.counter = counter


class Connection:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer
        self.origin = str((writer.get_extra_info("peername") or ["nowhere"])[0])
        self.last_heard = time.monotonic()

    async def shake_hands(self, key: bytes) -> None:
        own = framing.fresh_opening(framing.NO_SUITE)
        self._writer.write(own)
        theirs = await self._reader.readexactly(framing.OPENING_SIZE)
        if not theirs.startswith(framing.greeting(framing.HMAC_SUITE)):
            raise BreachError("malformed", "it speaks another protocol, version or suite")
        self._session = framing.Session(key, own, theirs, framing.SERVER)
        hello = await self._next_body(LONGEST_HELLO)
        if hello is None:
            self._writer.write(framing.LENGTH.pack(framing.DENIAL))
            raise BreachError("wrong_keys", "it has another key")
        if hello != f"hello {NAME}".encode():
            await self.send(f"refused chain this is an agent, whose name is {NAME}")
            raise BreachError("wrong_names", "it takes this agent for a node")

    async def receive(self) -> str:
        body = await self._next_body(framing.LONGEST_MESSAGE)
        if body is None:
            raise BreachError("bad_messages", "a message was damaged, replayed or out of order")
        self.last_heard = time.monotonic()
        return body.decode(errors="surrogateescape")  # No kind of value takes those escapes.

    async def send(self, message: str) -> None:
        self._writer.write(self._session.seal(message.encode(errors="replace")))
        async with asyncio.timeout(IDLE_TIMEOUT):
            await self._writer.drain()

    def close(self) -> None:
        self._writer.transport.abort()

    async def _next_body(self, longest: int) -> bytes | None:
        (size,) = framing.LENGTH.unpack(await self._reader.readexactly(framing.LENGTH.size))
        if size > longest:
            raise BreachError("malformed", f"a message was over {longest} bytes")
        return self._session.unseal(await self._reader.readexactly(size + framing.TAG_SIZE))


class Server:
    def __init__(
        self, key: bytes, answer: Callable[[str], Awaitable[Answer]], counters: Counter[str]
    ) -> None:
        self._key = key
        self._answer = answer
        self._counters = counters
        self._strangers: list[Connection] = []  # Oldest first.
        self._sessions: list[Connection] = []
        self._under_way: set[asyncio.Task[str]] = set()
        self._quiet_until: dict[str, float] = {}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(reader, writer)
        try:
            await self._admit(connection)
            await self._converse(connection)
        except BreachError as breach:
            self._complain(connection, breach)
        except TimeoutError:
            self._counters["timeouts"] += 1
        except (OSError, EOFError, asyncio.CancelledError):
            pass  # The peer has gone, or the agent is going.
        finally:
            self._drop(connection)

    async def _admit(self, connection: Connection) -> None:
        if len(self._strangers) >= MOST_STRANGERS:
            # A flood from one address displaces only itself.
            crowds = Counter(stranger.origin for stranger in self._strangers)
            self._evict(max(self._strangers, key=lambda stranger: crowds[stranger.origin]))
        self._strangers.append(connection)
        async with asyncio.timeout(HANDSHAKE_TIMEOUT):
            await connection.shake_hands(self._key)
        if connection not in self._strangers:
            raise EOFError
        self._strangers.remove(connection)
        if len(self._sessions) >= MOST_SESSIONS:
            self._evict(min(self._sessions, key=lambda session: session.last_heard))
        self._sessions.append(connection)
        self._counters["sessions"] += 1
        await connection.send("ok {}")

    async def _converse(self, connection: Connection) -> None:
        while True:
            async with asyncio.timeout(IDLE_TIMEOUT):
                request = await connection.receive()
            if request == framing.SIGN_OF_LIFE:
                continue
            # A task of its own, so that a start is seen through even if its client leaves.
            reply = asyncio.create_task(self._reply(request))
            self._under_way.add(reply)
            reply.add_done_callback(self._under_way.discard)
            while not (await asyncio.wait([reply], timeout=SIGN_OF_LIFE_INTERVAL))[0]:
                await connection.send(framing.SIGN_OF_LIFE)
            await connection.send(reply.result())

    async def _reply(self, request: str) -> str:
        try:
            if len(self._under_way) > MOST_UNDER_WAY and request != "status":
                raise RefusalError("busy", f"{MOST_UNDER_WAY} requests are under way")
            reply = "ok " + json.dumps(await self._answer(request), separators=(",", ":"))
            if len(reply) > framing.LONGEST_MESSAGE:
                raise RefusalError("request", "the answer would not fit in a message")
            return reply
        except RefusalError as refusal:
            code, reason = refusal.code, str(refusal)
        except OSError as error:
            code, reason = "driver", str(error)
        self._counters["refusals"] += 1
        reason = " ".join(reason[:LONGEST_REFUSAL].splitlines())
        if code == "driver":
            log.warning("the driver failed: %s", reason)
        return f"refused {code} {reason}"

    def _complain(self, connection: Connection, breach: BreachError) -> None:
        self._counters[breach.counter] += 1
        if time.monotonic() >= self._quiet_until.get(breach.counter, 0):
            self._quiet_until[breach.counter] = time.monotonic() + COMPLAINT_INTERVAL
            count = self._counters[breach.counter]
            log.warning("refused %s: %s (%s: %d)", connection.origin, breach, breach.counter, count)

    def _evict(self, connection: Connection) -> None:
        self._counters["evictions"] += 1
        self._drop(connection)

    def _drop(self, connection: Connection) -> None:
        for crowd in (self._strangers, self._sessions):
            with suppress(ValueError):
                crowd.remove(connection)
        connection.close()
