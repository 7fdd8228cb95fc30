"""An authenticated connection to one node of a chain. docs/chain-control.md has the format."""

import json
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from . import LabError
from . import chain_framing as framing
from .chain_framing import MAGIC, SIGN_OF_LIFE, VERSION
from .user_file import BadFileError, read_text

DEFAULT_NAME = "chain"
LONGEST_NAME = 64
LONGEST_KEY_FILE = 4 << 10
KEEP_OPEN_INTERVAL = 5
# Refusals of a roster, which any node would make.
ABOUT_THE_ROSTER = ("roster", "lost", "empty", "started")

Answer = dict[str, Any]
OpenSocket = Callable[[int], socket.socket]


class ChainError(LabError):
    """A node refused a request, or did not answer it.

    `code` is the node's word for a refusal, or one of address, key, protocol and unreachable.
    """

    def __init__(self, message: str, code: str, node: str | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.node = node


def read_key(path: Path) -> bytes:
    try:
        key = bytes.fromhex(re.sub(r"(?a)\s", "", read_text(path, LONGEST_KEY_FILE)))
    except BadFileError as error:
        raise ChainError(f"{path}: {error}", "key") from error
    except ValueError:
        key = b""
    if len(key) != 32:
        raise ChainError(f"{path}: a key file holds 64 hex digits", "key")
    return key


def resolve(node: str) -> tuple[int, Any]:
    """The family and the socket address of HOST:PORT or [ADDRESS]:PORT."""
    host, _, port = node.rpartition(":")
    if not host or not port.isdecimal() or len(port) > 5 or not 0 < int(port) < 65536:
        raise ChainError(f"{node}: give a node as ADDRESS:PORT, like its CONTROL", "address", node)
    try:
        # As bytes, or Python would spend milliseconds of the outage on loading its IDNA tables.
        found = socket.getaddrinfo(
            os.fsencode(host.strip("[]")), int(port), type=socket.SOCK_STREAM
        )
    except OSError as error:
        raise ChainError(f"{node}: cannot find the host {host}", "address", node) from error
    return found[0][0], found[0][4]


class Link:
    """Requests are answered in order. The node may be silent for `timeout` seconds at most."""

    def __init__(
        self,
        node: str,
        key: bytes,
        name: str = DEFAULT_NAME,
        timeout: float = 3.0,
        open_socket: OpenSocket = socket.socket,
    ) -> None:
        self.node = node
        self._timeout = timeout
        self._last_write = time.monotonic()
        self._deadline = self._last_write + timeout
        if len(os.fsencode(name)) > LONGEST_NAME:
            raise ChainError(f"a chain's name has {LONGEST_NAME} bytes at most", "chain")
        family, address = resolve(node)
        with self._naming_the_node():
            self.socket = open_socket(family)
            try:
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.socket.settimeout(timeout)
                self.socket.connect(address)
                self._shake_hands(key, name)
            except BaseException:
                self.close()
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def call(self, request: str) -> Answer:
        self.send(request)
        return self.receive()

    def send(self, request: str) -> None:
        self._write(self.seal(request.encode()))

    def keep_open(self) -> None:
        """Keeps the node from taking this connection for idle. A failure shows at its next use."""
        if time.monotonic() > self._last_write + KEEP_OPEN_INTERVAL:
            with suppress(ChainError):
                self.send(SIGN_OF_LIFE)

    def receive(self, meanwhile: Callable[[], None] = lambda: None) -> Answer:
        """The next answer. It calls `meanwhile` now and then during a long request."""
        while (message := self._next_message()) == SIGN_OF_LIFE:
            meanwhile()
            self._deadline = time.monotonic() + self._timeout
        word, _, rest = message.partition(" ")
        if word == "refused":
            code, _, reason = rest.partition(" ")
            if code in ABOUT_THE_ROSTER:
                raise ChainError(reason, code)
            raise self._error(reason, code)
        try:
            answer = json.loads(rest)
        except ValueError:
            answer = None
        if word != "ok" or not isinstance(answer, dict):
            raise self._error("its answer makes no sense", "protocol")
        return answer

    def seal(self, body: bytes) -> bytes:
        """The next frame."""
        return self._session.seal(body)

    def _shake_hands(self, key: bytes, name: str) -> None:
        theirs = self._read(framing.OPENING_SIZE)
        if not theirs.startswith(MAGIC):
            raise self._error("that is not the CONTROL port of an FTCNode", "protocol")
        if (version := theirs[len(MAGIC)]) != VERSION:
            raise self._error(f"it speaks version {version}, not {VERSION}", "protocol")
        own = framing.fresh_opening(framing.HMAC_SUITE)
        self._session = framing.Session(key, theirs, own, framing.CLIENT)
        self._write(own + self.seal(b"hello " + os.fsencode(name)))
        self.receive()

    def _next_message(self) -> str:
        (size,) = framing.LENGTH.unpack(self._read(framing.LENGTH.size))
        if size == framing.DENIAL:
            raise self._error("it has another key", "key")
        if size > framing.LONGEST_MESSAGE:
            raise self._error("its answer is too large", "protocol")
        body = self._session.unseal(self._read(size + framing.TAG_SIZE))
        if body is None:
            raise self._error("its answer is damaged or forged", "protocol")
        return body.decode(errors="replace")

    def _write(self, data: bytes) -> None:
        self._last_write = time.monotonic()
        self._deadline = self._last_write + self._timeout
        with self._naming_the_node():
            self.socket.settimeout(self._timeout)
            self.socket.sendall(data)

    def _read(self, size: int) -> bytes:
        data = b""
        with self._naming_the_node():
            while len(data) < size:
                # What came in time still counts, however long other nodes kept us waiting.
                self.socket.settimeout(max(self._deadline - time.monotonic(), 0))
                more = self.socket.recv(size - len(data))
                if not more:
                    raise self._error("it closed the connection", "unreachable")
                data += more
        return data

    @contextmanager
    def _naming_the_node(self) -> Iterator[None]:
        try:
            yield
        except (TimeoutError, BlockingIOError) as error:
            raise self._error(f"no answer in {self._timeout:g} s", "unreachable") from error
        except OSError as error:
            raise self._error(error.strerror or str(error), "unreachable") from error

    def _error(self, reason: str, code: str) -> ChainError:
        return ChainError(f"{self.node}: {reason}", code, self.node)
