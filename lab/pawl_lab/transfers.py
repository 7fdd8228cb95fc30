"""What the demos share: transfers by curl, watched while a node is powered off."""

import hashlib
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from . import LabError
from .lab import Lab

MIB = 1 << 20
# Each sender's link is slowed to this, so that there is something to watch.
MEGABITS = 100
POWER_OFF_AT = 0.4
SAMPLE_SECONDS = 0.004
GIVE_UP_SECONDS = 15
CURL = ("curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*")


@dataclass
class Transfer:
    """One curl, watched by the growth of the file at the receiving end."""

    name: str
    source: Path
    copy: Path
    curl: subprocess.Popen[bytes]
    # Where the bytes collect until the copy is complete.
    partial_copies: Callable[[], list[Path]] = list
    arrived: int = 0
    last_growth: float | None = None
    longest_stall: float = 0

    @cached_property
    def size(self) -> int:
        return self.source.stat().st_size

    def sample(self) -> None:
        now = time.monotonic()
        if self.last_growth and self.arrived < self.size:
            self.longest_stall = max(self.longest_stall, now - self.last_growth)
        for file in [*self.partial_copies(), self.copy]:
            with suppress(FileNotFoundError):
                if (size := file.stat().st_size) > self.arrived:
                    self.arrived, self.last_growth = size, now

    def running(self) -> bool:
        return self.curl.poll() is None

    def progress(self) -> str:
        bar = "#" * (20 * self.arrived // self.size)
        return f"{self.name} [{bar:20}] {100 * self.arrived // self.size:3}%"


class Display:
    """A line of progress: redrawn on a terminal, and repeated now and then elsewhere."""

    def __init__(self) -> None:
        self._terminal = sys.stdout.isatty()
        self._next = 0.0

    def progress(self, transfers: list[Transfer]) -> None:
        if time.monotonic() >= self._next:
            self._next = time.monotonic() + (0.05 if self._terminal else 0.5)
            line = "  ".join(transfer.progress() for transfer in transfers)
            print(f"  {line}", end="\r" if self._terminal else "\n", flush=True)

    def last_progress(self, transfers: list[Transfer]) -> None:
        """Draws the line now, and leaves it on the screen."""
        self._next = 0
        self.progress(transfers)
        if self._terminal:
            print()


def watch(lab: Lab, transfers: list[Transfer], victim: str, role: str) -> None:
    """Follows the transfers to their end, and powers a node off on the way."""
    display, begun = Display(), time.monotonic()
    power_off: Future[None] | None = None
    # Another thread pulls the plug, so that sampling never pauses.
    with ThreadPoolExecutor(1) as thread:
        while any(transfer.running() for transfer in transfers):
            time.sleep(SAMPLE_SECONDS)
            for transfer in transfers:
                transfer.sample()
            display.progress(transfers)
            done = [transfer.arrived / transfer.size for transfer in transfers]
            if not power_off and min(done) > 0 and POWER_OFF_AT < max(done) < 1:
                display.last_progress(transfers)
                print(f"Powering off {victim}, the {role}: links cut, then SIGKILL.", flush=True)
                power_off = thread.submit(lab.kill, victim)
            latest = max(transfer.last_growth or begun for transfer in transfers)
            if time.monotonic() - latest > GIVE_UP_SECONDS:
                break
    display.last_progress(transfers)
    if not power_off:
        logs = "".join(lab.log(transfer.name).read_text() for transfer in transfers)
        raise LabError(f"the transfers failed before the power-off\n{logs}".strip())
    power_off.result()


def sha256(file: Path) -> str:
    if not file.exists():
        return "nothing"
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def compare(lab: Lab, transfer: Transfer) -> bool:
    sent, received = sha256(transfer.source), sha256(transfer.copy)
    print(f"SHA-256 of the {transfer.name}: {'identical' if sent == received else 'DIFFERENT'}")
    print(f"  sent      {sent}\n  received  {received}")
    if transfer.curl.poll() != 0:
        print(f"  {lab.log(transfer.name).read_text().strip() or 'curl did not finish'}")
        return False
    return sent == received


def conclude(lab: Lab, transfers: list[Transfer]) -> int:
    """Prints how two transfers fared, and returns the demo's exit status."""
    intact = all([compare(lab, transfer) for transfer in transfers])
    stall = max(transfer.longest_stall for transfer in transfers)
    print(f"Longest stall: {stall * 1000:.0f} ms")
    print("Both connections survived, with every byte right." if intact else "The demo FAILED.")
    return 0 if intact else 1


def print_roles(lab: Lab) -> None:
    print("  " + ", ".join(f"{node}: {lab.role(node)}" for node in lab.nodes()), flush=True)
