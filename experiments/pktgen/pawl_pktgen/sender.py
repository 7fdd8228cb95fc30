"""The kernel's pktgen, through its files in /proc."""

import math
import re
import signal
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import LoadError

FILES = Path("/proc/net/pktgen")
FIRST_SOURCE_PORT, FLOWS_PER_PORT, FCS = 1024, 64000, 4
# A sender that is behind may go on for this many seconds after the trial's end.
GRACE = 0.2
POLL = 0.02


@dataclass(frozen=True)
class Load:
    size: int
    flows: int
    rate: int


def stream_count(flows: int, queues: int) -> int:
    """A stream is one of pktgen's devices. It has a destination port, and a range of sources."""
    return min(flows, queues * math.ceil(flows / (queues * FLOWS_PER_PORT)))


def _write(name: str, command: str) -> None:
    try:
        (FILES / name).write_text(f"{command}\n")
    except OSError as error:
        raise LoadError(f"pktgen refused '{command}' for {name}: {error.strerror}") from error


class Sender:
    def __init__(self, args: Namespace) -> None:
        self._args = args
        if not FILES.exists():
            raise LoadError(
                f"there is no {FILES}: run 'modprobe pktgen', in a kernel with CONFIG_NET_PKTGEN"
            )
        self._threads = sorted(path.name for path in FILES.glob("kpktgend_*"))
        self._require_unused()
        queues = len(list(Path("/sys/class/net", args.inside, "queues").glob("tx-*")))
        if args.queues > min(queues, len(self._threads)):
            raise LoadError(
                f"{args.inside} has {queues} transmit queues, and pktgen has"
                f" {len(self._threads)} threads: lower --queues"
            )

    def _require_unused(self) -> None:
        """pktgen can only start all its devices at once, so it must have none but ours."""
        for thread in self._threads:
            lists = re.findall(r"^(?:Running|Stopped):(.*)", (FILES / thread).read_text(), re.M)
            if devices := " ".join(lists).split():
                raise LoadError(
                    f"pktgen is already set up for {devices[0]}, and would send there too. If"
                    f" that is left over, run: echo rem_device_all > {FILES / thread}"
                )

    def send(
        self, load: Load, duration: float | None, stops_early: Callable[[], bool]
    ) -> tuple[int, float]:
        """Returns how many packets it sent, and in how many seconds.

        With no duration it sends one on each flow.
        """
        with self._streams(load, duration) as names:
            self._run(math.inf if duration is None else duration + GRACE, stops_early)
            reports = [(FILES / name).read_text() for name in names]
        results = [re.search(r"Result: OK: (\d+)\(.*usec, (\d+) ", text) for text in reports]
        sent = sum(int(result[2]) for result in results if result)
        if not sent:
            raise LoadError(f"pktgen sent nothing on {self._args.inside}: check its link")
        seconds = max(int(result[1]) for result in results if result) / 1e6
        return sent, max(seconds, sent / load.rate)

    @contextmanager
    def _streams(self, load: Load, duration: float | None) -> Iterator[list[str]]:
        self._require_unused()
        args, count = self._args, stream_count(load.flows, self._args.queues)
        names = [f"{args.inside}@{index}" for index in range(count)]
        try:
            for index, name in enumerate(names):
                queue, flows = index % args.queues, len(range(index, load.flows, count))
                rate = load.rate * flows / load.flows
                settings = {
                    "count": flows if duration is None else math.ceil(rate * duration - 1e-6),
                    "delay": int(1e9 / rate),
                    "pkt_size": load.size - FCS,
                    # A clone would repeat its ports and its timestamp.
                    "clone_skb": 0,
                    "queue_map_min": queue,
                    "queue_map_max": queue,
                    "src_mac": args.source_mac,
                    "dst_mac": args.gateway_mac,
                    "src_min": args.source,
                    "dst_min": args.destination,
                    # The range leaves out its upper end.
                    "udp_src_min": FIRST_SOURCE_PORT,
                    "udp_src_max": FIRST_SOURCE_PORT + flows,
                    "udp_dst_min": args.port + index,
                    "udp_dst_max": args.port + index,
                }
                _write(self._threads[queue], f"add_device {name}")
                for setting, value in settings.items():
                    _write(name, f"{setting} {value}")
            yield names
        finally:
            for thread in self._threads[: args.queues]:
                _write(thread, "rem_device_all")

    def _run(self, seconds: float, stops_early: Callable[[], bool]) -> None:
        def start() -> None:
            # The write lasts as long as the sending, and a signal would end both.
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            _write("pgctrl", "start")

        starter = threading.Thread(target=start)
        starter.start()
        deadline = time.monotonic() + seconds
        try:
            while starter.is_alive() and time.monotonic() < deadline and not stops_early():
                starter.join(POLL)
        finally:
            while starter.is_alive():
                _write("pgctrl", "stop")
                starter.join(POLL)
