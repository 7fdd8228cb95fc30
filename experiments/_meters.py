"""What a running process uses: CPU time, instructions and memory."""

import ctypes
import os
import platform
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from pawl_lab import LabError, UnavailableError
from pawl_lab.host import Host, Process, run
from pawl_lab.lab import Lab

# While it is open for a process, a meter gives a function that reads a running total.
Meter = Callable[[Process], AbstractContextManager[Callable[[], int]]]

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
HARDWARE_INSTRUCTIONS = (0, 1)  # A perf_event type, and the event within it.
USER_SPACE_ONLY = 1 << 5 | 1 << 6


def local_pid(process: Process) -> int:
    if not process.host.is_local:
        raise UnavailableError("instructions are counted only on the machine that runs the trials")
    return process.pid


def proc_files(process: Process, pattern: str) -> list[str]:
    found = process.host.read_files(f"/proc/{process.pid}/{pattern}")
    if not found:
        raise LabError("a process ended while it was being measured")
    return found


def cpu_ns(process: Process) -> int:
    """In user space and in the kernel, which carries a frame to the next host as it is sent."""
    return sum(int(text.split()[0]) for text in proc_files(process, "task/*/schedstat"))


def cpu_meter(process: Process) -> AbstractContextManager[Callable[[], int]]:
    return nullcontext(lambda: cpu_ns(process))


def cpu_stopwatch(lab: Lab, nodes: Iterable[str]) -> Callable[[], dict[str, int]]:
    """The result reads the nanoseconds that each node has used since this call."""
    processes = {node: lab.process(node) for node in nodes}
    began = {node: cpu_ns(process) for node, process in processes.items()}
    return lambda: {node: cpu_ns(process) - began[node] for node, process in processes.items()}


def machine_cpu_ns(host: Host) -> int:
    """Of every process and interrupt, since a program in the kernel runs on whoever's time."""
    (text,) = host.read_files("/proc/stat")
    _, user, nice, system, _, _, hard, soft, *_ = text.split(maxsplit=9)
    return sum(map(int, (user, nice, system, hard, soft))) * 10**9 // os.sysconf("SC_CLK_TCK")


def perf_count(process: Process) -> AbstractContextManager[Callable[[], int]]:
    return _perf_count(local_pid(process))


@contextmanager
def _perf_count(pid: int) -> Iterator[Callable[[], int]]:
    kind, event = HARDWARE_INSTRUCTIONS
    attributes = struct.pack("=IIQ24xQ16x", kind, 64, event, USER_SPACE_ONLY)
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    with ExitStack() as stack:
        counters = []
        for thread in Path(f"/proc/{pid}/task").iterdir():
            number = PERF_EVENT_OPEN.get(platform.machine(), -1)
            where = map(ctypes.c_long, (int(thread.name), -1, -1, 0))
            if (counter := syscall(number, attributes, *where)) < 0:
                raise OSError(ctypes.get_errno(), "perf_event_open")
            stack.callback(os.close, counter)
            counters.append(counter)
        yield lambda: sum(struct.unpack("=Q", os.read(one, 8))[0] for one in counters)


def machine_counts_instructions() -> bool:
    try:
        with _perf_count(os.getpid()) as read:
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
    def count(self, process: Process) -> Iterator[Callable[[], int]]:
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

    def save_profile(self, process: Process, path: Path) -> None:
        """That of the time between the last two readings, for callgrind_annotate."""
        path.parent.mkdir(parents=True, exist_ok=True)
        # It would take the cost of a call that was already under way for the caller's own.
        last = self._dumps(local_pid(process))[-1]
        path.write_text(last.read_text().replace("calls=0 ", "calls=1 "))

    def _dumps(self, pid: int) -> list[Path]:
        found = self._directory.glob(f"callgrind.{pid}.*")
        return sorted(found, key=lambda path: int(path.suffix[1:]))


def resident_bytes(process: Process) -> int:
    (status,) = proc_files(process, "status")
    if not (found := re.search(r"^VmRSS:\s*(\d+) kB", status, re.M)):
        raise LabError("a process ended while it was being measured")
    return int(found[1]) << 10
