"""Two interfaces with the system under test between them: opens flows, and runs trials."""

import os
import signal
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from . import LoadError, arp
from .report import Report, Row, say
from .responder import Responder
from .sampler import Sampler
from .sender import Load, Sender, stream_count

COUNTS = ("sent", "received", "replies_sent", "replies_received")
# The columns that `run` fills, which follow a script's own.
COUNT_COLUMNS = f" seconds sent_pps {' '.join(COUNTS)} lost replies_lost loss_percent"
# Each round of a warm-up is half as fast as the last.
WARM_UP_ROUNDS, WARM_UP_RATE = 6, 100_000
# The preamble and the gap between frames, in bytes.
FRAMING = 20
IFF_UP = 1


def _attribute(interface: str, name: str) -> str:
    return Path("/sys/class/net", interface, name).read_text().strip()


def _require_up(interface: str) -> None:
    if not Path("/sys/class/net", interface, "flags").exists():
        raise LoadError(f"there is no interface {interface}: 'ip link' lists them")
    if not int(_attribute(interface, "flags"), 16) & IFF_UP:
        raise LoadError(f"{interface} is down: run 'ip link set {interface} up'")


def has_no_arrivals(counts: Row) -> bool:
    return not counts["received"] or (counts["replies_sent"] and not counts["replies_received"])


class Bench:
    def __init__(self, args: Namespace) -> None:
        if os.geteuid() != 0:
            raise LoadError("pktgen needs root: run this with sudo")
        _require_up(args.inside)
        _require_up(args.outside)
        args.source_mac = args.source_mac or _attribute(args.inside, "address")
        args.destination_mac = args.destination_mac or _attribute(args.outside, "address")
        self.args, self.responder, self._sender = args, Responder(args), Sender(args)
        self.totals: Counter[str] = Counter()
        self.is_interrupted = False
        self._rates = {size: args.rate or self._line_rate(size) for size in args.sizes}

    def meet_neighbours(self) -> None:
        args = self.args
        inside = (args.inside, args.source_mac, args.source)
        arp.announce(*inside)
        arp.announce(args.outside, args.destination_mac, args.destination)
        args.gateway_mac = args.gateway_mac or arp.resolve(*inside, args.gateway)
        if not args.gateway_mac:
            raise LoadError(
                f"{args.gateway} does not answer ARP on {args.inside}: check the order of the"
                " interfaces and --gateway, or give --gateway-mac"
            )

    def loads(self) -> Iterator[Load]:
        for size in self.args.sizes:
            for flows in self.args.flows:
                say(f"{size} bytes, {flows} flows")
                yield Load(size, flows, self._rates[size])

    def warm_up(self, load: Load) -> None:
        """Sends on each flow until none loses its packet, so no trial pays for ARP or new state."""
        self.responder.reply_to(100 if self.args.replies else 0)
        rate = min(load.rate, WARM_UP_RATE)
        for number in range(WARM_UP_ROUNDS):
            row = self._trial(replace(load, rate=max(rate >> number, 1)), None)
            self.require_running()
            if not row["loss_percent"] or (number and has_no_arrivals(row)):
                break
        self.require_arrivals(row)
        if row["loss_percent"]:
            say(f"  the warm-up still lost {row['loss_percent']:.4g}%: some flows may not be open")
        self.responder.reply_to(self.args.replies)

    def run(self, load: Load) -> Row:
        return self._trial(load, self.args.duration)

    @contextmanager
    def sampling(self, load: Load) -> Iterator[tuple[Sampler, Sampler]]:
        """Of the requests, and of the replies."""
        args, streams = self.args, stream_count(load.flows, self.args.queues)
        with (
            Sampler(args.outside, args.destination, load, streams) as requests,
            Sampler(args.inside, args.source, load, streams) as replies,
        ):
            yield requests, replies

    def require_running(self) -> None:
        if self.is_interrupted:
            raise LoadError("interrupted")

    def require_arrivals(self, counts: Row) -> None:
        if not counts["received"]:
            raise LoadError(
                f"received nothing on {self.args.outside}, of {counts['sent']} packets sent:"
                " check the addresses, the MACs and the firewall's rules"
            )
        if has_no_arrivals(counts):
            raise LoadError(
                f"received nothing on {self.args.inside}, of {counts['replies_sent']} replies"
                " sent: if the path is one-way, give --replies 0"
            )

    def _line_rate(self, size: int) -> int:
        with suppress(OSError):
            if (megabits := int(_attribute(self.args.inside, "speed"))) > 0:
                return megabits * 10**6 // ((size + FRAMING) * 8)
        raise LoadError(f"{self.args.inside} does not tell its speed: give --rate")

    def _trial(self, load: Load, duration: float | None) -> Row:
        self.require_running()
        sent, seconds = self._sender.send(load, duration, lambda: self.is_interrupted)
        deadline = time.monotonic() + self.args.wait
        while True:
            is_late = time.monotonic() > deadline
            counts = {name: n - self.totals[name] for name, n in self.responder.counts().items()}
            lost = max(sent - counts["received"], 0)
            replies_lost = max(counts["replies_sent"] - counts["replies_received"], 0)
            if is_late or not lost + replies_lost:
                break
            time.sleep(min(self.args.wait, 0.1))
        self.totals.update(counts, sent=sent)
        row: Row = {**vars(load), **counts, "sent": sent, "lost": lost}
        row |= {"replies_lost": replies_lost, "seconds": seconds, "sent_pps": sent / seconds}
        row["loss_percent"] = 100 * (lost + replies_lost) / (sent + counts["replies_sent"])
        return row


def main(args: Namespace, columns: str, measure: Callable[[Bench, Load], Row]) -> list[Row]:
    """Reports what `measure` returns for each size and number of flows. A failure ends the run."""

    def interrupt(*_: object) -> None:
        bench.is_interrupted = True

    rows = []
    try:
        bench = Bench(args)
        report = Report(args, columns + COUNT_COLUMNS)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, interrupt)
        with bench.responder:
            bench.meet_neighbours()
            for load in bench.loads():
                bench.warm_up(load)
                rows.append(measure(bench, load))
                report.add(rows[-1], bench.totals)
    except (LoadError, OSError) as error:
        sys.exit(f"error: {error}")
    return rows
