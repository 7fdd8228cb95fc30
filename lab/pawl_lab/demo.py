"""The demo: curl and nginx talk through a pair of nodes, and the primary is powered off."""

import hashlib
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import LabError, nginx, scenarios
from .lab import Lab
from .settings import Settings

MIB = 1 << 20
SIZE = 64 * MIB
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

    def sample(self) -> None:
        now = time.monotonic()
        if self.last_growth and self.arrived < SIZE:
            self.longest_stall = max(self.longest_stall, now - self.last_growth)
        for file in [*self.partial_copies(), self.copy]:
            with suppress(FileNotFoundError):
                if (size := file.stat().st_size) > self.arrived:
                    self.arrived, self.last_growth = size, now

    def running(self) -> bool:
        return self.curl.poll() is None

    def progress(self) -> str:
        bar = "#" * (20 * self.arrived // SIZE)
        return f"{self.name} [{bar:20}] {100 * self.arrived // SIZE:3}%"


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


def run(name: str, settings: Settings) -> int:
    print("Starting a client, two Pawl nodes and nginx in network namespaces.", flush=True)
    with Lab(name) as lab:
        scenarios.up("proxy", lab, settings)
        print_roles(lab)
        transfers = start_transfers(lab)
        watch(lab, transfers)
        print_roles(lab)
        intact = all([compare(lab, transfer) for transfer in transfers])
    stall = max(transfer.longest_stall for transfer in transfers)
    print(f"Longest stall: {stall * 1000:.0f} ms")
    print("Both connections survived, with every byte right." if intact else "The demo FAILED.")
    return 0 if intact else 1


def print_roles(lab: Lab) -> None:
    print("  " + ", ".join(f"{node}: {lab.role(node)}" for node in lab.nodes()), flush=True)


def start_transfers(lab: Lab) -> list[Transfer]:
    client, server = lab.host("client"), lab.host("server")
    # Linux keeps its own queue short. One in the switch would fill, and delay the other's ACKs.
    for sender in (client, server):
        sender.limit_rate("eth0", MEGABITS)
    url = f"http://{lab.plan.facts['service']}"
    served, fetched = nginx.docroot(lab) / "download", lab.directory / "download"
    offered, stored = lab.directory / "upload", nginx.docroot(lab) / "upload"
    for source in (served, offered):
        source.write_bytes(os.urandom(SIZE))

    print(f"curl downloads and uploads {SIZE // MIB} MiB through {url}/", flush=True)
    get = lab.spawn(client, "download", *CURL, "--no-buffer", "-o", fetched, f"{url}/download")
    put = lab.spawn(client, "upload", *CURL, "--upload-file", offered, f"{url}/upload")
    return [
        Transfer("download", served, fetched, get),
        Transfer("upload", offered, stored, put, lambda: nginx.unfinished_uploads(lab, server)),
    ]


def watch(lab: Lab, transfers: list[Transfer]) -> None:
    """Follows the transfers to their end, and powers the primary off on the way."""
    display, primary, begun = Display(), lab.node("primary").name, time.monotonic()
    power_off: Future[None] | None = None
    # Another thread pulls the plug, so that sampling never pauses.
    with ThreadPoolExecutor(1) as thread:
        while any(transfer.running() for transfer in transfers):
            time.sleep(SAMPLE_SECONDS)
            for transfer in transfers:
                transfer.sample()
            display.progress(transfers)
            arrived = [transfer.arrived for transfer in transfers]
            if not power_off and min(arrived) > 0 and POWER_OFF_AT * SIZE < max(arrived) < SIZE:
                display.last_progress(transfers)
                print(f"Powering off {primary}, the primary: links cut, then SIGKILL.", flush=True)
                power_off = thread.submit(lab.kill, primary)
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
