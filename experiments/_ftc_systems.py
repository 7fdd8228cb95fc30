"""The four systems that the FTC paper compares, and how each is measured."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import _ftc_baseline as ftmb
import _meters as meters
import _runner as runner
from _chain_site import Site, Traffic, replicated_pipeline
from _runner import Measure

FTC, NF, FTMB, SNAPSHOT = "FTC", "NF", "FTMB", "FTMB+Snapshot"
WARM_UP_PACKETS = 4096
MAX_LENGTH = 8
UNLIMITED = 2**32 - 1

THROUGHPUT = [
    Measure("per core", "kpps", 1),
    Measure("busiest node", "µs a packet", lower_is_better=True),
    Measure("wall clock", "kpps", 1),
    Measure("per core without stalls", "kpps", is_detail=True),
    *(Measure(f"node{n}", "µs a packet", is_detail=True) for n in range(1, 2 * MAX_LENGTH + 1)),
    Measure("PALs", "a packet and middlebox", is_detail=True),
]
LATENCY = [
    Measure("p50", "µs", 0, lower_is_better=True),
    Measure("p99", "µs", 0, lower_is_better=True),
    *(Measure(name, "µs", is_detail=True) for name in ("min", "p90", "p99.9", "max", "mean")),
]
# Whether the load was the one asked for.
DELIVERY = [Measure("offered", "kpps", 1), Measure("lost", "%", 1, lower_is_better=True)]


@dataclass(frozen=True)
class Deployment:
    system: str
    boxes: Sequence[str]
    threads: int = 1
    failures: int | None = None


class Chain:
    """A deployment in a lab of its own, with all its flows already seen."""

    def __init__(self, site: Site, deployment: Deployment, options: argparse.Namespace) -> None:
        self._site, self._system = site, deployment.system
        self._pairs: list[ftmb.Pair] = []
        spread = " -> FTCSpread" * (deployment.threads > 1)
        if self._system == FTC:
            site.start_replicated(replicated_pipeline(deployment.boxes))
        elif self._system == NF:
            site.start_plain(deployment.boxes, spread)
        else:
            self._pairs = ftmb.start(site, deployment.boxes, spread, self._system == SNAPSHOT)
        traffic = Traffic(WARM_UP_PACKETS, size=options.size, window=options.window)
        self._expect_work(site.send(traffic))
        self._traffic = replace(traffic, requests=UNLIMITED, milliseconds=options.milliseconds)

    def throughput(self) -> dict[str, float]:
        site = self._site
        pals, stopwatch = self._pals(), meters.cpu_stopwatch(site.lab, site.pids)
        load = site.offer(self._traffic)
        packets = load["delivered"]
        cpu = {node: spent / 1e3 / packets for node, spent in stopwatch().items()}
        self._expect_work(packets)
        # A stall takes no CPU time, but a master with a core to itself would lose that share of it.
        stalling = [pair.master for pair in self._pairs if self._system == SNAPSHOT]
        costs = cpu | {n: cpu[n] / (1 - ftmb.STALL_MS / ftmb.PERIOD_MS) for n in stalling}
        figures = cpu | {
            "per core": 1e3 / sum(costs.values()),
            "busiest node": max(costs.values()),
            "wall clock": packets / load["seconds"] / 1e3,
            "per core without stalls": 1e3 / sum(cpu.values()),
        }
        if self._pairs:
            figures["PALs"] = (self._pals() - pals) / packets / len(self._pairs)
        return figures

    def latency(self, rate: int) -> dict[str, float]:
        load = self._site.offer(replace(self._traffic, rate=rate))
        percentiles: dict[str, float] = load["latency_us"]
        return percentiles | {
            "offered": load["sent"] / load["sending_seconds"] / 1e3,
            "lost": 100 * load["lost"] / load["sent"],
        }

    def _pals(self) -> int:
        return sum(ftmb.count(self._site, pair.logger, "logger.pals") for pair in self._pairs)

    def _expect_work(self, packets: int) -> None:
        self._site.expect_protection(packets)
        ftmb.expect_logging(self._site, self._pairs, packets)


@contextmanager
def deploy(deployment: Deployment, options: argparse.Namespace) -> Iterator[Chain]:
    failures = [] if deployment.failures is None else [f"FAILURES={deployment.failures}"]
    with runner.new_lab() as lab:
        site = Site(lab, words=[*options.settings, *failures], threads=deployment.threads)
        yield Chain(site, deployment, options)
