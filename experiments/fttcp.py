"""A server under FT-TCP against the same server unwrapped, and how long its failover takes."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import _proxy_site as proxy
import _report as report
import _runner as runner
from _fttcp_site import NO_LIMIT, Site, new_site
from _results import Result, as_entries, comparison
from _runner import Case, Experiment, Figures, Measure, Point, Sweep, Target, Trial

BASELINE = "unwrapped"
CONTENDERS = {
    BASELINE: ["RECORD=none", "NODES=1"],
    "hot": [],
    "direct": ["NODES=0"],
    "delayed": ["ACKS=delayed"],
    "lazy": ["ACKS=lazy"],
    "cold": ["BACKUP=cold"],
}
# Saturated processors and the shapers' queues then raise no false alarm.
PATIENT = "TIMEOUT=1s"
TARGETS = {"out": 0.9, "in": 0.6}
VETH, SHAPED = LINKS = ("veth", "1 Gbit/s")
# Who is compared with the baseline, and in which directions.
COMPARISONS = {
    "bulk": (["hot", "direct"], ["out", "in"]),
    "strategies": (["hot", "delayed", "lazy"], ["in"]),
    "backups": (["hot", "cold"], ["out", "in"]),
}
MIB = 1 << 20


@dataclass(frozen=True)
class Load:
    direction: str
    link: str
    connections: int = 1

    def __str__(self) -> str:
        many = f", {self.connections} connections" if self.connections > 1 else ""
        return f"{self.direction}, {self.link}{many}"


# Shaping cannot be undone, so those loads come last.
ONE_STREAM = [Load(direction, link) for link in LINKS for direction in TARGETS]


def contender_site(run: Trial) -> AbstractContextManager[Site]:
    return new_site([PATIENT, *run.options.settings, *CONTENDERS[run.system]])


def rate_trial(site: Site, load: Load, options: argparse.Namespace) -> Figures:
    if load.link == SHAPED:
        site.shape_links()
    # Only what comes in fills the log.
    most = options.mebibytes if load.direction == "in" else NO_LIMIT
    with proxy.protected_throughout(site.lab) if site.is_replicated else nullcontext():
        size, seconds = site.transfer(load.direction, load.connections, options.milliseconds, most)
    return {"rate": size * 8 / seconds / 1e9}


def rates(
    name: str, contenders: Sequence[str], loads: dict[Point, Load], parameter: str = ""
) -> Case:
    """Each contender is compared with the baseline under each load. `hot` has eager ACKs."""
    targets = {at: TARGETS[load.direction] for at, load in loads.items() if load.connections == 1}

    def results(sweep: Sweep, point: Point) -> Iterator[Result]:
        for contender in contenders:
            samples = {one: sweep.values("rate", one, point) for one in (contender, BASELINE)}
            wanted = f"{targets[point]}x" if contender == "hot" and point in targets else ""
            measured = comparison(sweep, "rate", contender, point)
            is_met = sweep.is_met(contender, point)
            yield Result(f"{loads[point]}, {contender}", measured, wanted, is_met, samples)

    return Case(
        name,
        lambda run: rate_trial(run.site, loads[run.point], run.options),
        [Measure("rate", "Gbit/s")],
        [BASELINE, *contenders],
        parameter,
        list(loads),
        baseline=BASELINE,
        targets=[
            Target("rate", at_least=ratio, of="baseline", systems=["hot"], points=[point])
            for point, ratio in targets.items()
        ],
        setup=contender_site,
        entries=as_entries(results),
    )


def one_stream(options: argparse.Namespace) -> list[Case]:
    """The chosen comparisons share their trials."""
    chosen = [COMPARISONS[name] for name in options.cases if name in COMPARISONS]
    contenders = list(dict.fromkeys(one for systems, _ in chosen for one in systems))
    directions = {one for _, directions in chosen for one in directions}
    loads = (load for load in ONE_STREAM if load.direction in directions)
    return [rates("one stream", contenders, {str(load): load for load in loads})]


def connections(options: argparse.Namespace) -> list[Case]:
    return [
        rates(
            f"connections, {direction}",
            ["hot"],
            {count: Load(direction, VETH, count) for count in options.connections},
            "connections",
        )
        for direction in TARGETS
    ]


def failover_trial(run: Trial) -> Figures:
    words = [*run.options.settings, f"BACKUP={run.system}", f"SNOOP={run.point}", "MIRROR=true"]
    with new_site(words) as site:
        if run.system == "cold":
            site.transfer("in", 1, NO_LIMIT, run.options.history)
        return {"time": site.longest_exchange_at_power_off() * 1000}


def replay_trial(run: Trial) -> Figures:
    with new_site([PATIENT, *run.options.settings, "BACKUP=cold"]) as site:
        size, _ = site.transfer(run.point, 1, NO_LIMIT, run.options.history)
        return {"time": site.recovery_seconds() * 1000 / (size / MIB)}


def time_results(pattern: str, sweep: Sweep, point: Point) -> Iterator[Result]:
    unit = sweep.case.measures[0].unit
    for system in sweep.case.systems:
        values = sweep.values("time", system, point)
        name = pattern.format(system=system, point=point)
        yield Result(name, f"{report.spread(values, 2)} {unit}", samples={unit: values})


FAILOVER = Case(
    "failover",
    failover_trial,
    [Measure("time", "ms")],
    ["hot", "cold"],
    "SNOOP",
    ["none", "reactive", "permanent"],
    entries=as_entries(partial(time_results, "failover, {system}, SNOOP={point}")),
)
REPLAY = Case(
    "replay",
    replay_trial,
    [Measure("time", "ms a MiB")],
    ["cold"],
    points=list(TARGETS),
    entries=as_entries(partial(time_results, "cold replay, {point}")),
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(trials=3)
    runner.add_number(parser, "--milliseconds", 1000, "the longest transfer")
    runner.add_number(parser, "--mebibytes", 384, "the largest incoming transfer")
    runner.add_number(parser, "--history", 256, "MiB that a cold backup replays")
    runner.add_number(parser, "--connections", [1, 8, 32, 128], "streams at once")


EXPERIMENT = Experiment(
    "fttcp",
    __doc__,
    {
        **dict.fromkeys(COMPARISONS, one_stream),
        "connections": connections,
        "failover": lambda _: [FAILOVER],
        "replay": lambda _: [REPLAY],
    },
    add_options,
    quick={"milliseconds": 100, "mebibytes": 8, "history": 8, "connections": [1, 8]},
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
