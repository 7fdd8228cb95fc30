"""A test host: one network namespace, and the processes in it."""

import ctypes
import glob
import json
import os
import shlex
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, TypeVar

from . import LabError
from .waiting import wait_for

T = TypeVar("T")
Word = str | int | Path

NAMESPACES = Path("/run/netns")
CLONE_NEWNET = 0x40000000


def program(name: Word) -> str:
    """The path of a program, looking also where only root's PATH does."""
    found = shutil.which(str(name)) or shutil.which(str(name), path="/usr/sbin:/sbin")
    if not found:
        raise LabError(f"cannot find the program {name}")
    return found


def run(*command: Word, stdin: str = "", timeout: float = 60) -> str:
    """Runs a command to its end and returns its output. Failure is an error."""
    words = [program(command[0]), *map(str, command[1:])]
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, timeout=timeout, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise LabError(f"{shlex.join(words)}: still running after {timeout:g} s") from error
    if done.returncode:
        reason = (done.stderr or done.stdout).strip() or f"exit status {done.returncode}"
        raise LabError(f"{shlex.join(words)}: {reason}")
    return done.stdout


def read_files(pattern: str) -> list[str]:
    return [Path(path).read_text() for path in glob.glob(pattern)]


@dataclass(frozen=True)
class Stat:
    name: str
    is_zombie: bool
    parent: int


def stat_of(pid: int) -> Stat | None:
    """None if there is no such process."""
    try:
        head, _, tail = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, parent = tail.split()[:2]
    return Stat(os.fsdecode(head.partition(b"(")[2]), state == b"Z", int(parent))


def is_running(pid: int) -> bool:
    stat = stat_of(pid)
    return stat is not None and not stat.is_zombie


def signal_each(pids: Iterable[int], number: signal.Signals) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def descendants(ancestors: Iterable[int]) -> list[int]:
    """Their children, then those processes' children, and so on, in whatever namespace."""
    children: dict[int, list[int]] = {}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        if stat := stat_of(pid):
            children.setdefault(stat.parent, []).append(pid)
    found = [child for pid in ancestors for child in children.pop(pid, [])]
    for pid in found:
        found += children.pop(pid, [])
    return found


@dataclass(frozen=True)
class Host:
    name: str
    netns: str
    # Whether it is on this machine.
    is_local: ClassVar[bool] = True

    def exists(self) -> bool:
        return (NAMESPACES / self.netns).exists()

    def local_netns(self) -> str:
        """Its namespace, for a program of this machine that enters it by itself."""
        return self.netns

    def read_files(self, pattern: str) -> list[str]:
        """The text of each file of its machine whose absolute path matches."""
        return read_files(pattern)

    def create(self) -> None:
        run("ip", "netns", "add", self.netns)
        self.ip("link set lo up")
        # A new namespace may inherit these from the machine.
        self.sysctl("net.ipv4.ip_forward", 0)
        self.sysctl("net.ipv4.conf.all.rp_filter", 0)

    def destroy(self) -> None:
        if self.exists():
            self.kill_processes()
            run("ip", "netns", "delete", self.netns)

    def command(self, *command: Word) -> list[str]:
        """The command line that runs `command` on this host."""
        inside = [program(command[0]), *map(str, command[1:])]
        return [program("ip"), "netns", "exec", self.netns, *inside]

    def run(self, *command: Word, stdin: str = "", timeout: float = 60) -> str:
        return run(*self.command(*command), stdin=stdin, timeout=timeout)

    def ip(self, *lines: str) -> None:
        run("ip", "-netns", self.netns, "-batch", "-", stdin="\n".join(lines))

    def call(self, function: Callable[[], T]) -> T:
        """Calls `function` in a thread that is on this host. Sockets that it opens stay there."""

        def inside() -> T:
            with (NAMESPACES / self.netns).open() as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
                    reason = os.strerror(ctypes.get_errno())
                    raise LabError(f"cannot enter {self.netns}: {reason}")
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def open_socket(
        self, family: int = socket.AF_INET, kind: int = socket.SOCK_STREAM
    ) -> socket.socket:
        return self.call(lambda: socket.socket(family, kind))

    def sysctl(self, name: str, value: Word) -> None:
        self.call(lambda: Path("/proc/sys", *name.split(".")).write_text(str(value)))

    def limit_rate(self, device: str, megabits: int) -> None:
        """Slows what leaves by `device`, with a queue deep enough to lose nothing."""
        shaper = f"tbf rate {megabits}mbit burst 128kb limit 16mb"
        self.run("tc", "qdisc", "replace", "dev", device, "root", *shaper.split())

    def has_device(self, device: str) -> bool:
        return any(name == device for _, name in self.call(socket.if_nameindex))

    def is_up(self, device: str) -> bool:
        (link,) = json.loads(run("ip", "-netns", self.netns, "-json", "link", "show", device))
        return bool(link["operstate"] == "UP")

    def listens_on(self, port: int) -> bool:
        return bool(self.run("ss", "-Hltn", f"sport = :{port}"))

    def processes(self) -> list[int]:
        pids = map(int, run("ip", "netns", "pids", self.netns).split())
        return [pid for pid in pids if pid != os.getpid()]

    def signal_processes(self, number: signal.Signals) -> int:
        """Returns how many there were."""
        pids = self.processes()
        signal_each(pids, number)
        return len(pids)

    def kill_processes(self) -> None:
        # A dying process leaves its namespace before it has closed its sockets.
        # A wrapped server, which has a namespace of its own, dies just after its wrapper.
        dying: set[int] = set()

        def have_ended() -> bool:
            pids = self.processes()
            if not dying.issuperset(pids):
                dying.update(pids, descendants(pids))
            signal_each(pids, signal.SIGKILL)
            return not pids and not any(map(is_running, dying))

        wait_for(f"the processes of {self.name} to end", have_ended)


@dataclass(frozen=True)
class Process:
    """A pid means something only on the machine of its host."""

    host: Host
    pid: int
