"""What replication costs a proxy's connections: stalls at each event, and latency in between."""

import argparse
import re
import statistics
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import _report as report
import _runner as runner
from _echo import PORT, Echo
from _failover_site import (
    MOST_IDLE,
    SWITCHOVER_WATCH_SECONDS,
    WATCH_SECONDS,
    Site,
    lengthen_sync_link,
    new_site,
    stall_at,
)
from _loads import watch_streams
from _options import between
from _runner import Case, Experiment, Figures, Measure, Point, Sweep, Target, Trial
from pawl_lab import LabError, pair
from pawl_lab.lab import Lab
from pawl_lab.traffic import ENDLESS, Traffic

SNOOPING = ["SNOOP=true", "HEARTBEAT=10ms", "TIMEOUT=40ms"]
LATENCY_RATE = 200
LONGEST_DELAY = 10_000


STALLS = (
    Measure("stall", "ms", 1),
    Measure("silence", "ms", 1),
    Measure("no_fault", "ms", 1),
)
LATENCIES = (
    Measure("round_trips", "of the sync link", 3),
    Measure("added", "ms", 3),
    Measure("sync_link", "ms", 3),
    Measure("unreplicated", "ms", 3, is_detail=True),
)


def stall_of_streams(
    victim: str, write_size: int, pause: float, options: argparse.Namespace
) -> Figures:
    with (
        new_site(options.settings) as site,
        Traffic(site.client, site.server, PORT, write_size) as traffic,
    ):
        traffic.pause = pause
        traffic.send(ENDLESS)
        traffic.connect((pair.VIP, 80), options.connections)
        watch_streams(traffic, WATCH_SECONDS)  # Slow start is not what is measured.
        calm = watch_streams(traffic, WATCH_SECONDS)
        if not pair.is_protected(site.lab, "node1"):
            raise LabError("not protected under load")
        site.lab.kill(victim)
        stall = watch_streams(traffic, WATCH_SECONDS)
        traffic.finish()
    return {"stall": stall, "no_fault": calm}


def sync_round_trip(lab: Lab) -> float:
    """The median, in milliseconds."""
    first, second = map(lab.host, lab.nodes())
    near, far = pair.address("sync", 1), pair.address("sync", 2)
    if first.is_local and second.is_local:
        with Echo(first, second, near, 1, LATENCY_RATE, (far, PORT)) as direct:
            return direct.watch(WATCH_SECONDS).round_trip
    # pawl-echo is both ends of its connections, and cannot be on two machines.
    count, interval = int(LATENCY_RATE * WATCH_SECONDS), str(1 / LATENCY_RATE)
    replies = first.run("ping", "-n", "-c", count, "-i", interval, far)
    return statistics.median(map(float, re.findall(r"time=([\d.]+) ms", replies)))


def added_latency(delay: int, options: argparse.Namespace) -> Figures:
    """The same connection through one node, and then through the pair."""
    with new_site([*options.settings, "NODES=1"]) as site:
        if delay:
            lengthen_sync_link(site.lab, delay)
        first, link = site.lab.nodes()[0], sync_round_trip(site.lab)
        echo = site.connect(1, LATENCY_RATE)
        alone = echo.watch(WATCH_SECONDS).round_trip
        with site.join(first):
            echo.forget()
            epoch = site.counter(first, "epoch")
            replicated = echo.watch(WATCH_SECONDS).round_trip
            if site.counter(first, "epoch") != epoch:
                raise LabError("the trial was not protected throughout")
    added = (replicated - alone) / 2  # A request and its echo each cross the proxy.
    return {"round_trips": added / link, "added": added, "sync_link": link, "unreplicated": alone}


# Each event's trial, and the milliseconds that its stall must stay under.
Events = Mapping[str, tuple[Callable[[argparse.Namespace], Figures], float | None]]

DURING_REQUESTS: Events = {
    "switchover": (partial(stall_at, Site.switchover, [], seconds=SWITCHOVER_WATCH_SECONDS), 5),
    "crash-snooping": (partial(stall_at, Site.crash, SNOOPING), 50),
    "crash": (partial(stall_at, Site.crash, []), None),
}
DURING_STREAMS: Events = {
    "primary": (partial(stall_of_streams, "primary", 2048, 0.02), 300),
    "replica": (partial(stall_of_streams, "replica", 2048, 0.02), 300),
    # Every sender writes as fast as it can, so the machine has no idle time and queues stand.
    "primary-saturated": (partial(stall_of_streams, "primary", 16384, 0), 300),
    "replica-saturated": (partial(stall_of_streams, "replica", 16384, 0), 300),
}


def entries(sweep: Sweep, point: Point) -> dict[str, Any]:
    case = sweep.case
    targets = [target for target in case.targets if point in (target.points or [point])]
    bound = next((bound for target in targets for bound in target.bounds().values()), None)
    figures = {key: report.summarise(got) for key, got in sweep.samples["pawl", point].items()}
    name = point if isinstance(point, str) else f"{case.name}-{point}"
    return {name: {"unit": "ms", "target": bound} | figures}


new_case = partial(Case, measures=STALLS, entries=entries)


def events(name: str, known: Events, options: argparse.Namespace) -> list[Case]:
    chosen = [event for event in options.cases if event in known]
    targets = [
        Target("stall", under=limit, points=[event], in_every_trial=True)
        for event, (_, limit) in known.items()
        if limit
    ]
    return [
        new_case(name, lambda run: known[run.point][0](options), points=chosen, targets=targets)
    ]


def takeover(options: argparse.Namespace) -> list[Case]:
    def trial(run: Trial) -> Figures:
        return stall_at(Site.crash, SNOOPING, options, run.point)

    sizes = options.sizes or (1000, 10_000, 100_000)
    return [new_case("takeover", trial, parameter="connections", points=sizes)]


def join(options: argparse.Namespace) -> list[Case]:
    def trial(run: Trial) -> Figures:
        return stall_at(Site.join, ["NODES=1"], options, run.point)

    sizes, target = options.sizes or (10_000,), Target("stall", under=10, in_every_trial=True)
    return [new_case("join", trial, parameter="connections", points=sizes, targets=[target])]


def latency(options: argparse.Namespace) -> list[Case]:
    return [
        new_case(
            "latency",
            lambda run: added_latency(run.point, options),
            measures=LATENCIES,
            parameter="µs of delay",
            points=options.delays,
            targets=[Target("round_trips", at_most=1.2)],
        )
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    runner.add_number(parser, "--connections", 100, "the busy ones")
    runner.add_number(parser, "--rate", 2000, "their requests a second, in all")
    add = partial(parser.add_argument, metavar="N", nargs="+")
    add(
        "--sizes",
        type=between(1, MOST_IDLE),
        help="connections in all; default: 1000 10000 100000 for takeover, and 10000 for join",
    )
    add(
        "--delays",
        type=between(0, LONGEST_DELAY),
        default=[0, 250, 1000],
        help="microseconds that latency adds to the sync link, each way; default: 0 250 1000",
    )


EXPERIMENT = Experiment(
    "failover",
    __doc__,
    {
        **dict.fromkeys(DURING_REQUESTS, partial(events, "requests", DURING_REQUESTS)),
        **dict.fromkeys(DURING_STREAMS, partial(events, "streams", DURING_STREAMS)),
        "takeover": takeover,
        "join": join,
        "latency": latency,
    },
    add_options,
    quick={"connections": 10, "sizes": [100], "delays": [0]},
    packages=["iputils-ping"],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
