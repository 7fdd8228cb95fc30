"""Keeps one host of a lab on a testbed's machine, as root.

Each line of its input is a request in JSON, and each line of its output an answer. When the input
ends, for whatever reason, it puts the machine back as it was.
"""

import base64
import json
import os
import shutil
import signal
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import LabError, machine, paths
from .control import Control
from .host import Host, program, read_files, run
from .network import require_roots
from .signals import ENDING, exit_on_signals
from .testbed_interface import Loan, require_free

# Starts each answer, since a login shell may print things too.
MARK = "pawl-keeper "
# In a lab's directory, a link to the machine's own checkout.
CHECKOUT_LINK = "pawl"


class Keeper:
    """Its public methods are the requests."""

    def __init__(self) -> None:
        self._host = Host("", "")
        self._undo_host, self._undo_directory = ExitStack(), ExitStack()
        # Requests run side by side, but those that change the machine one at a time.
        self._changing = threading.Lock()

    def greet(self, interfaces: list[str]) -> dict[str, Any]:
        if os.geteuid() != 0:
            raise LabError("network namespaces need root: run this with sudo")
        if not paths.pawl().exists():
            raise LabError(f"there is no {paths.pawl()}: run ./dev build on that machine")
        for name in interfaces:
            require_free(name)
        return machine.describe()

    def make_directory(self, path: str) -> None:
        """It is there already if the machine has another of the lab's hosts."""
        directory = Path(path)
        with self._changing:
            with suppress(FileExistsError):
                directory.mkdir(0o755)
                self._undo_directory.callback(shutil.rmtree, directory)
            require_roots(directory)
            with suppress(FileExistsError):
                (directory / CHECKOUT_LINK).symlink_to(paths.CHECKOUT)

    def remove_stale_directory(self, path: str) -> None:
        """One that a power-off left behind."""
        if os.path.lexists(path):
            require_roots(Path(path))
            shutil.rmtree(path)

    def remove_directory(self) -> None:
        with self._changing:
            self._undo_directory.close()

    def put(self, path: str, mode: int, content: str | None) -> None:
        """A directory has no content."""
        file = Path(path)
        if content is None:
            file.mkdir(mode, exist_ok=True)
            return
        data = base64.b64decode(content)
        if not file.exists() or file.read_bytes() != data:
            file.touch(mode)
            file.write_bytes(data)
        file.chmod(mode)

    def exists(self, path: str) -> bool:
        return Path(path).exists()

    def unlink(self, path: str) -> None:
        Path(path).unlink(missing_ok=True)

    def create(self, name: str, netns: str) -> None:
        with self._changing:
            self._host = Host(name, netns)
            if self._host.exists():
                raise LabError(f"the network namespace {netns} already exists")
            self._undo_host.callback(self._host.destroy)
            self._host.create()

    def lend(self, interface: str, device: str, mtu: int) -> None:
        with self._changing:
            loan = Loan(interface, self._host, device)
            self._undo_host.callback(loan.end)
            self._undo_host.callback(self._host.kill_processes)
            loan.begin(mtu)

    def destroy(self) -> None:
        with self._changing:
            self._undo_host.close()

    def cut_links(self, devices: list[str], is_paused: bool) -> None:
        """A card takes its time to go down, so the processes first fall silent on all at once."""
        self._host.signal_processes(signal.SIGSTOP)
        self._host.ip(*(f"link set dev {device} down" for device in devices))
        if not is_paused:
            self._host.signal_processes(signal.SIGCONT)

    def on_host(self, method: str, *arguments: Any) -> Any:
        return getattr(self._host, method)(*arguments)

    def run(self, words: list[str], stdin: str, timeout: float) -> str:
        return run(*self.command(words), stdin=stdin, timeout=timeout)

    def command(self, words: list[str]) -> list[str]:
        try:
            program(words[0])
        except LabError as error:
            raise LabError(f"{error}: install it on that machine") from None
        return self._host.command(*words)

    def read_files(self, pattern: str) -> list[str]:
        return read_files(pattern)

    def control(self, path: str, timeout: float, verb: str, handler: str, value: str | None) -> str:
        data = None if value is None else base64.b64decode(value)
        return base64.b64encode(Control(Path(path), timeout).call(verb, handler, data)).decode()


def main() -> None:
    keeper, writing = Keeper(), threading.Lock()

    def answer(number: int, method: str, arguments: list[Any]) -> None:
        try:
            reply = {"result": getattr(keeper, method)(*arguments)}
        except Exception as error:
            reply = {"error": str(error), "kind": type(error).__name__}
        line = f"\n{MARK}{json.dumps({'number': number} | reply)}\n".encode()
        # Unbuffered, so that nothing is left to fail at the exit if the reader has gone.
        with writing, suppress(BrokenPipeError):
            while line:
                line = line[os.write(sys.stdout.fileno(), line) :]

    exit_on_signals()
    try:
        for line in sys.stdin:
            threading.Thread(target=answer, kwargs=json.loads(line), daemon=True).start()
    finally:
        for ending in ENDING:
            signal.signal(ending, signal.SIG_IGN)
        try:
            keeper.destroy()
        finally:
            keeper.remove_directory()


if __name__ == "__main__":
    main()
