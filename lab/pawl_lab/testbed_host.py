"""A lab's hosts on a testbed: namespaces that keepers make, on this machine or on another."""

import base64
import re
import signal
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NoReturn

from . import UnavailableError, paths
from .control import Control, NotListeningError
from .host import Host, T, Word
from .testbed_keeper import CHECKOUT_LINK
from .testbed_machine import Machine


class Files:
    """Keeps another machine's copy of a lab's directory up to date."""

    def __init__(self, machine: Machine, directory: Path) -> None:
        self._machine, self._directory = machine, directory
        self._sent: dict[Path, tuple[int, ...]] = {}
        there = directory / CHECKOUT_LINK
        places = {
            paths.CHECKOUT: there,
            paths.build(): there / "build",
            paths.pawl().parent: there / "build/bin",
            paths.pipeline(""): there / "conf",
        }
        self._places = {bytes(here): bytes(place) for here, place in places.items()}
        longest_first = b"|".join(map(re.escape, sorted(self._places, key=len, reverse=True)))
        self._pattern = re.compile(rb"(?<![\w./-])(?:%b)(?![\w.-])" % longest_first)

    def translate(self, data: bytes) -> bytes:
        """Paths in this checkout become those in the machine's."""
        return self._pattern.sub(lambda found: self._places[found[0]], data)

    def begin(self) -> None:
        self._sent.clear()
        self._machine.ask("make_directory", str(self._directory))
        self._machine.directory = self._directory

    def send_changes(self) -> None:
        for path in sorted(self._directory.rglob("*")):
            is_own = path.parent == self._directory and path.match("plan.*")
            if not is_own and path.suffix not in (".log", ".pid"):
                with suppress(FileNotFoundError):  # A host of this machine has removed it.
                    self._send(path)

    def _send(self, path: Path) -> None:
        status = path.lstat()
        is_file = stat.S_ISREG(status.st_mode)
        version = (status.st_ctime_ns, status.st_size) if is_file else ()
        if (is_file or stat.S_ISDIR(status.st_mode)) and self._sent.get(path) != version:
            content = _encode(self.translate(path.read_bytes())) if is_file else None
            self._machine.ask("put", str(path), stat.S_IMODE(status.st_mode), content)
            self._sent[path] = version


@dataclass(frozen=True)
class KeptHost(Host):
    """On this machine. Its keeper would give the interfaces back even if we were killed."""

    machine: Machine = field(compare=False)
    # To every machine, since a command here may ask a server there for a new file.
    send_files: Callable[[], None] = field(compare=False)

    def command(self, *command: Word) -> list[str]:
        self.send_files()
        return super().command(*command)

    def create(self) -> None:
        self.machine.ask("create", self.name, self.netns)

    def destroy(self) -> None:
        if self.machine.is_connected:
            self.machine.ask("destroy")


@dataclass(frozen=True)
class RemoteHost(KeptHost):
    files: Files = field(compare=False)
    is_local: ClassVar[bool] = False

    def exists(self) -> bool:
        return False  # Its keeper looks for itself.

    def create(self) -> None:
        if self.machine.is_off:
            self.machine.power_on()
        self.files.begin()
        super().create()

    def command(self, *command: Word) -> list[str]:
        return self.machine.over_ssh(self.machine.ask("command", self._prepare(command)))

    def run(self, *command: Word, stdin: str = "", timeout: float = 60) -> str:
        return str(self.machine.ask("run", self._prepare(command), stdin, timeout))

    def ip(self, *lines: str) -> None:
        self._forward("ip", *lines)

    def sysctl(self, name: str, value: Word) -> None:
        self._forward("sysctl", name, str(value))

    def has_device(self, device: str) -> bool:
        return bool(self._forward("has_device", device))

    def is_up(self, device: str) -> bool:
        return bool(self._forward("is_up", device))

    def read_files(self, pattern: str) -> list[str]:
        return list(self.machine.ask("read_files", pattern))

    def signal_processes(self, number: signal.Signals) -> int:
        return 0 if self.machine.is_off else int(self._forward("signal_processes", number))

    def kill_processes(self) -> None:
        if not self.machine.is_off:
            self._forward("kill_processes")

    # A pid from there must never be taken for one of this machine's.
    def processes(self) -> list[int]:
        self._refuse()

    def local_netns(self) -> str:
        self._refuse()

    def call(self, function: Callable[[], T]) -> T:
        self._refuse()

    def _refuse(self) -> NoReturn:
        raise UnavailableError(
            f"this needs {self.name} on the machine that runs the trials, with local = true"
        )

    def _forward(self, method: str, *arguments: Any) -> Any:
        return self.machine.ask("on_host", method, *arguments)

    def _prepare(self, command: tuple[Word, ...]) -> list[str]:
        self.send_files()
        return [self.files.translate(str(word).encode()).decode() for word in command]


@dataclass(frozen=True)
class RemoteControl(Control):
    machine: Machine = field(kw_only=True)

    def has_socket(self) -> bool:
        return not self.machine.is_off and bool(self.machine.ask("exists", str(self.path)))

    def remove_socket(self) -> None:
        if not self.machine.is_off:
            self.machine.ask("unlink", str(self.path))

    def call(self, verb: str, handler: str, value: bytes | None = None) -> bytes:
        if self.machine.is_off:
            raise NotListeningError(f"{self.machine.entry} is off")
        data = None if value is None else _encode(value)
        answer = self.machine.ask("control", str(self.path), self.timeout, verb, handler, data)
        return base64.b64decode(answer)


def _encode(data: bytes) -> str:
    return base64.b64encode(data).decode()
