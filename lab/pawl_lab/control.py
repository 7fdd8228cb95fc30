"""A client for Click's ControlSocket protocol."""

import json
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from . import LabError

GREETING = b"Click::ControlSocket/"
LONGEST_LINE = 65536


class ControlError(LabError):
    """The node refused a command, or did not answer it."""


class RefusedError(ControlError):
    """The node answered with an error."""


class NotListeningError(ControlError):
    """No process is behind the socket."""


@dataclass(frozen=True)
class Control:
    """The handlers of one node. Each call makes a connection of its own."""

    path: Path
    timeout: float = 10

    def has_socket(self) -> bool:
        return self.path.exists()

    def remove_socket(self) -> None:
        self.path.unlink(missing_ok=True)

    def read(self, handler: str, parameter: str = "") -> str:
        verb, value = ("READDATA", parameter.encode()) if parameter else ("READ", None)
        return self.call(verb, handler, value).decode(errors="replace").removesuffix("\n")

    def write(self, handler: str, value: bytes) -> None:
        self.call("WRITEDATA", handler, value)

    def can_read(self, handler: str) -> bool:
        try:
            self.call("CHECKREAD", handler)
        except RefusedError:
            return False
        return True

    def elements_with(self, handler: str) -> Iterator[str]:
        _count, *names = self.read("list").split("\n")
        return (name for name in names if self.can_read(f"{name}.{handler}"))

    def read_object(self, handler: str, parameter: str = "") -> dict[str, Any]:
        try:
            value = json.loads(self.read(handler, parameter))
        except ValueError:
            value = None
        if not isinstance(value, dict):
            raise ControlError(f"{self.path}: {handler} is not a JSON object")
        return value

    def status(self) -> dict[str, Any]:
        return self.read_object("ha.status")

    def metrics(self) -> str:
        """The whole pipeline's, in Prometheus's text format."""
        for name in self.elements_with("pipeline_metrics"):
            return self.read(f"{name}.pipeline_metrics")
        raise ControlError(f"{self.path}: no element of the pipeline has metrics")

    def call(self, verb: str, handler: str, value: bytes | None = None) -> bytes:
        """One command of the protocol, and the data of its reply."""
        if not handler or not handler.isprintable() or " " in handler:
            raise ControlError(f"{handler!r} is not a handler name")
        request = f"{verb} {handler}".encode()
        request += b"\r\n" if value is None else b" %d\r\n%b" % (len(value), value)
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.settimeout(self.timeout)
                connection.connect(str(self.path))
                with connection.makefile("rb") as replies:
                    if not replies.readline(LONGEST_LINE).startswith(GREETING):
                        raise ControlError(f"{self.path}: not a control socket")
                    connection.sendall(request)
                    self._expect_success(replies)
                    return self._data(replies) if verb.startswith("READ") else b""
        except (FileNotFoundError, ConnectionRefusedError) as error:
            raise NotListeningError(f"{self.path}: no node is listening there") from error
        except OSError as error:
            raise ControlError(f"{self.path}: {error.strerror or error}") from error

    def _expect_success(self, replies: BufferedIOBase) -> None:
        """Reads a reply: any number of `CODE-text` lines, then `CODE text`."""
        lines = [replies.readline(LONGEST_LINE)]
        while lines[-1][3:4] == b"-":
            lines.append(replies.readline(LONGEST_LINE))
        if not lines[-1][:3].isdigit():
            raise ControlError(f"{self.path}: the reply is cut short")
        if not lines[-1].startswith(b"2"):
            text = (line[4:].decode(errors="replace").rstrip() for line in lines)
            raise RefusedError("\n".join(text))

    def _data(self, replies: BufferedIOBase) -> bytes:
        word, _, size = replies.readline(LONGEST_LINE).strip().partition(b" ")
        if word == b"DATA" and size.isdigit():
            data = replies.read(int(size))
            if len(data) == int(size):
                return data
        raise ControlError(f"{self.path}: the reply is cut short")
