"""What a running process uses: CPU time, instructions and memory."""

import ctypes
import os
import platform
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from pawl_lab import LabError, UnavailableError
from pawl_lab.host import Host, Process, read_files, run

# While it is open for a process, a meter gives a function that reads a running total.
Meter = Callable[[Process | int], AbstractContextManager[Callable[[], int]]]

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
HARDWARE_INSTRUCTIONS = (0, 1)  # A perf_event type, and the event within it.
USER_SPACE_ONLY = 1 << 5 | 1 << 6


def threads(pid: int) -> list[Path]:
    return list(Path(f"/proc/{pid}/task").iterdir())


def local_pid(process: Process | int) -> int:
    if isinstance(process, int):
        return process
    if not process.host.is_local:
        raise UnavailableError("instructions are counted only on the machine that runs the trials")
    return process.pid


def proc_files(process: Process | int, pattern: str) -> list[str]:
    if isinstance(process, int):
        found = read_files(f"/proc/{process}/{pattern}")
    else:
        found = process.host.read_files(f"/proc/{process.pid}/{pattern}")
    if not found:
        raise LabError("a process ended while it was being measured")
    return found


@contextmanager
def cpu_ns(process: Process | int) -> Iterator[Callable[[], int]]:
    """In user space and in the kernel, which carries a frame to the next host as it is sent."""
    yield lambda: sum(int(text.split()[0]) for text in proc_files(process, "task/*/schedstat"))


def machine_cpu_ns(host: Host | None = None) -> int:
    """Of every process and interrupt, since a program in the kernel runs on whoever's time."""
    (text,) = host.read_files("/proc/stat") if host else read_files("/proc/stat")
    _, user, nice, system, _, _, hard, soft, *_ = text.split(maxsplit=9)
    return sum(map(int, (user, nice, system, hard, soft))) * 10**9 // os.sysconf("SC_CLK_TCK")


@contextmanager
def perf_count(
    process: Process | int, event: tuple[int, int] = HARDWARE_INSTRUCTIONS
) -> Iterator[Callable[[], int]]:
    attributes = struct.pack("=IIQ24xQ16x", event[0], 64, event[1], USER_SPACE_ONLY)
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    with ExitStack() as stack:
        counters = []
        for thread in threads(local_pid(process)):
            number = PERF_EVENT_OPEN.get(platform.machine(), -1)
            where = map(ctypes.c_long, (int(thread.name), -1, -1, 0))
            if (counter := syscall(number, attributes, *where)) < 0:
                raise OSError(ctypes.get_errno(), "perf_event_open")
            stack.callback(os.close, counter)
            counters.append(counter)
        yield lambda: sum(struct.unpack("=Q", os.read(one, 8))[0] for one in counters)


def machine_counts_instructions() -> bool:
    try:
        with perf_count(os.getpid()) as read:
            return read() < read()
    except OSError:
        return False


class Callgrind:
    """Counts user-space instructions exactly, in processes that were started under `wrapper`."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._channel = f"--vgdb-prefix={directory}/vgdb"
        output = f"--callgrind-out-file={directory}/callgrind.%p"
        self.wrapper = ["valgrind", "--tool=callgrind", "--quiet", self._channel, output]

    @contextmanager
    def count(self, process: Process | int) -> Iterator[Callable[[], int]]:
        pid = local_pid(process)

        def read() -> int:
            # Each dump holds what has happened since the one before.
            run("vgdb", self._channel, f"--pid={pid}", "dump")
            dumps = [path.read_text() for path in self._dumps(pid)]
            totals = [n for text in dumps for n in re.findall(r"^totals: (\d+)", text, re.M)]
            if not totals:
                raise LabError("callgrind wrote no count")
            return sum(map(int, totals))

        yield read

    def save_profile(self, process: Process | int, path: Path) -> None:
        """That of the time between the last two readings, for callgrind_annotate."""
        path.parent.mkdir(parents=True, exist_ok=True)
        # It would take the cost of a call that was already under way for the caller's own.
        last = self._dumps(local_pid(process))[-1]
        path.write_text(last.read_text().replace("calls=0 ", "calls=1 "))

    def _dumps(self, pid: int) -> list[Path]:
        found = self._directory.glob(f"callgrind.{pid}.*")
        return sorted(found, key=lambda path: int(path.suffix[1:]))


def resident_bytes(process: Process | int) -> int:
    (status,) = proc_files(process, "status")
    if not (found := re.search(r"^VmRSS:\s*(\d+) kB", status, re.M)):
        raise LabError("a process ended while it was being measured")
    return int(found[1]) << 10
