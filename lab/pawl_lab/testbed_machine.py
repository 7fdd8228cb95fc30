"""One machine of a testbed: the connection to its keeper, and its power."""

import itertools
import json
import os
import shlex
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import LabError
from .control import ControlError, NotListeningError, RefusedError
from .host import program, run
from .signals import uninterrupted
from .testbed_keeper import MARK
from .testbed_list import Entry
from .waiting import wait_for

SSH_DEFAULTS = ("BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=10")
AS_ROOT = ("sh", "-c", '[ "$(id -u)" = 0 ] || set -- sudo -n "$@"; exec "$@"', "sh")
BOOT_SECONDS = 900
CLEAN_UP_SECONDS = 120
CONTROL_ERRORS = {one.__name__: one for one in (ControlError, NotListeningError, RefusedError)}


class DisconnectedError(LabError):
    """The keeper cannot be reached."""


class Connection:
    """A running keeper. Any thread may ask it, and one that is interrupted upsets no other."""

    def __init__(self, command: list[str], errors: Path) -> None:
        self._errors, self._numbers = errors, itertools.count()
        self._waiting: dict[int, Future[dict[str, Any]]] = {}
        self._writing = threading.Lock()
        self.is_open = True
        with errors.open("wb") as file:
            # In a session of its own, it outlives a Ctrl-C and can clean up.
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=file, start_new_session=True
            )
        with uninterrupted():  # The thread keeps the mask, and so takes no signal.
            threading.Thread(target=self._read, daemon=True).start()

    def ask(self, method: str, arguments: tuple[Any, ...]) -> dict[str, Any]:
        assert self._process.stdin
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        if not self.is_open:
            raise DisconnectedError(self.last_words())
        request = json.dumps({"number": number, "method": method, "arguments": arguments})
        with self._writing, uninterrupted(), suppress(BrokenPipeError):  # The reader reports it.
            self._process.stdin.write(f"{request}\n".encode())
            self._process.stdin.flush()
        return answer.result()

    def close(self, timeout: float) -> bool:
        """Returns whether the keeper said in time that it had cleaned up."""
        assert self._process.stdin
        self.is_open = False
        with suppress(BrokenPipeError):
            self._process.stdin.close()
        try:
            return self._process.wait(timeout) == 0
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
            return False

    def last_words(self) -> str:
        return self._errors.read_text(errors="replace").strip() or "the connection has closed"

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if line.startswith(MARK.encode()) and line.endswith(b"\n"):
                    reply = json.loads(line[len(MARK) :])
                    self._waiting.pop(reply["number"]).set_result(reply)
        self.is_open = False
        for answer in list(self._waiting.values()):
            answer.set_exception(DisconnectedError(self.last_words()))


class Machine:
    def __init__(self, entry: Entry, scratch: Path) -> None:
        self.entry, self._scratch = entry, scratch / entry.name
        self.description: dict[str, Any] = {}
        self.is_off = False
        # The directory of the lab that it is in.
        self.directory: Path | None = None
        self._connection: Connection | None = None

    @property
    def is_connected(self) -> bool:
        return bool(self._connection and self._connection.is_open)

    def connect(self) -> None:
        """Changes nothing, but checks that Pawl is there and that the interfaces are free."""
        keeper = ["-B", "-m", "pawl_lab.testbed_keeper"]
        if self.entry.ssh:
            words = ["env", f"PYTHONPATH={self.entry.pawl}/lab", "python3", *keeper]
            command = self.over_ssh(words, is_master=True)
        else:
            command = ["env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, *keeper]
        self._connection = Connection(command, self._scratch.with_suffix(".errors"))
        try:
            self.description = self.ask("greet", sorted({*self.entry.interfaces.values()}))
        except BaseException as error:
            self._connection.close(1)
            self._connection = None
            if isinstance(error, DisconnectedError):
                raise DisconnectedError(
                    f"{error}\nssh must log in there without a question, as root or as a user with"
                    f" sudo, and {self.entry.pawl} must be a built checkout of this version."
                ) from None
            raise

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of its Keeper."""
        try:
            if not self._connection:
                raise DisconnectedError("it is off")
            reply = self._connection.ask(method, arguments)
        except DisconnectedError as error:
            raise DisconnectedError(f"cannot reach {self.entry}: {error}") from None
        if "error" in reply:
            if kind := CONTROL_ERRORS.get(reply["kind"]):
                raise kind(reply["error"])
            raise LabError(f"{self.entry}: {reply['error']}")
        return reply["result"]

    def over_ssh(self, words: list[str], *, is_master: bool = False) -> list[str]:
        """The command line that runs exactly these words there, as root."""
        sharing = [f"ControlMaster={'yes' if is_master else 'no'}", "ControlPersist=no"]
        # Of two values for an option, ssh takes the first.
        return [
            *(program("ssh"), "-T", "-S", str(self._scratch)),
            *(f"-o{option}" for option in sharing),
            *self.entry.ssh_options,
            *(f"-o{option}" for option in SSH_DEFAULTS),
            *("--", self.entry.ssh, shlex.join([*AS_ROOT, *words])),
        ]

    def power_off(self) -> None:
        self.is_off = True
        try:
            run("sh", "-c", self.entry.power_off)
        except LabError as error:
            self.is_off = False
            raise LabError(f"the power_off of {self.entry} failed: {error}") from None
        if self._connection:
            self._connection.close(0)
            self._connection = None
            self._scratch.unlink(missing_ok=True)

    def power_on(self) -> None:
        if self.entry.power_on:
            run("sh", "-c", self.entry.power_on, timeout=BOOT_SECONDS)
        print(f"Waiting for {self.entry} to come back", flush=True)
        failures: list[LabError] = []

        def answers() -> bool:
            try:
                self.connect()
            except DisconnectedError as error:
                failures.append(error)
            return self.is_connected

        wait_for(f"{self.entry} to boot", answers, BOOT_SECONDS, lambda: failures[-1], interval=2)
        self.is_off = False
        if self.directory:
            self.ask("remove_stale_directory", os.fspath(self.directory))
            self.directory = None

    def close(self) -> None:
        if self.is_off and self.entry.power_on:
            self.power_on()
        elif self.is_off:
            print(f"{self.entry} was powered off, and the host list has no power_on for it")
        if self._connection and not self._connection.close(CLEAN_UP_SECONDS):
            reason = self._connection.last_words()
            raise LabError(f"{self.entry} may not have been put back as it was: {reason}")
