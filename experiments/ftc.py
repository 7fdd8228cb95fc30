"""The FTC paper's experiments, against the unreplicated chain (NF) and its two FTMB baselines."""

import argparse
import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import _ftc_recovery as recovery
import _report as report
import _runner as runner
from _chain_site import MONITOR, NAT_POOL
from _ftc_systems import (
    DELIVERY,
    FTC,
    FTMB,
    LATENCY,
    MAX_LENGTH,
    NF,
    SNAPSHOT,
    THROUGHPUT,
    Chain,
    Deployment,
    deploy,
)
from _runner import Case, Experiment, Figures, Measure, Sweep, Target, Trial
from pawl_lab import LabError

MAZU_NAT = f"MazuNAT({NAT_POOL})"
RIVALS = (FTC, NF, FTMB)
AGAINST_FTMB = Target("per core", at_least=2, of="baseline", systems=[FTC], points=[2, 3, 4, 5])
MAX_FACTOR = 5
# The paper gives the latency of Gen for this size of frame.
GEN_LATENCY_SIZE = 512
STEADY = [*LATENCY, *(Measure(one.name, one.unit, is_detail=True) for one in DELIVERY)]

Options = argparse.Namespace
Describe = Callable[[Trial], Deployment]


def powers_of_two(most: int) -> list[int]:
    return [1 << power for power in range(most.bit_length())]


def at_most(most: int, flag: str, points: list[int]) -> list[int]:
    if max(points) > most:
        raise LabError(f"{flag} takes numbers from 1 to {most}")
    return points


def gen(state_size: int) -> str:
    return f"FTCGen(STATE_SIZE {state_size})"


def measuring(
    describe: Describe, *, throughput: bool = True, latency: bool = False, size: int | None = None
) -> Callable[[Trial], Figures]:
    """A trial in a new lab. Its latency is that of the light load, --rate."""

    def trial(run: Trial) -> Figures:
        options = Options(**vars(run.options) | {"size": size or run.options.size})
        with deploy(describe(run), options) as chain:
            figures = chain.throughput() if throughput else {}
            return {**figures, **(chain.latency(options.rate) if latency else {})}

    return trial


def state_size(options: Options) -> list[Case]:
    def one(run: Trial) -> Deployment:
        return Deployment(run.system, [gen(run.point)])

    def one_or_two(run: Trial) -> Deployment:
        return Deployment(FTC, [gen(run.point)] * (1 + (run.system == "Ch-Gen")))

    axis = ("state bytes", options.state_sizes)
    rates = [
        Case(f"Gen, {n} B frames", measuring(one, size=n), THROUGHPUT, (FTC, NF), *axis, NF)
        for n in options.frame_sizes
    ]
    timed = measuring(one_or_two, throughput=False, latency=True, size=GEN_LATENCY_SIZE)
    return [*rates, Case("Gen's latency", timed, STEADY, ("Gen", "Ch-Gen"), *axis)]


def sharing(options: Options) -> list[Case]:
    most = max(options.threads)
    trial = measuring(lambda run: Deployment(run.system, [f"{MONITOR}({run.point})"], most))
    levels = sorted({*powers_of_two(most), most})
    return [Case(f"Monitor, -j {most}", trial, THROUGHPUT, RIVALS, "sharing level", levels, FTMB)]


def threads(options: Options) -> list[Case]:
    trial = measuring(lambda run: Deployment(run.system, [MAZU_NAT], run.point))
    return [Case("MazuNAT", trial, THROUGHPUT, RIVALS, "threads", options.threads, FTMB)]


def latency(options: Options) -> list[Case]:
    def case(name: str, box: str, thread_count: int) -> Case:
        def setup(run: Trial) -> AbstractContextManager[Chain]:
            return deploy(Deployment(run.system, [box], thread_count), options)

        return Case(
            f"{name}'s latency, -j {thread_count}",
            lambda run: run.site.latency(run.point * 1000),
            [*LATENCY, *DELIVERY],
            RIVALS,
            "load, kpps",
            sorted(options.loads),  # An overload then comes after all that it could disturb.
            setup=setup,
        )

    most = max(options.threads)
    nats = [case("MazuNAT", MAZU_NAT, count) for count in sorted({1, most})]
    return [case("Monitor", f"{MONITOR}({most})", most), *nats]


def length(options: Options) -> list[Case]:
    def describe(run: Trial) -> Deployment:
        return Deployment(run.system, [MONITOR] * run.point, options.chain_threads)

    trial, systems = measuring(describe, latency=True), (*RIVALS, SNAPSHOT)
    axis = ("monitors", at_most(MAX_LENGTH, "--lengths", options.lengths))
    return [Case("Ch-n", trial, THROUGHPUT + STEADY, systems, *axis, FTMB, [AGAINST_FTMB])]


def replication(options: Options) -> list[Case]:
    def describe(run: Trial) -> Deployment:
        return Deployment(FTC, [MONITOR] * 5, options.chain_threads, failures=run.point - 1)

    trial = measuring(describe, latency=True)
    factors = at_most(MAX_FACTOR, "--factors", options.factors)
    return [Case("Ch-5", trial, THROUGHPUT + STEADY, [FTC], "replication factor", factors)]


def advantages(sweep: Sweep, rival: str, point: Any) -> dict[str, float]:
    """Above 1, FTC is the faster."""
    return {
        one.name: (sweep.median(one.name, FTC, point) / sweep.median(one.name, rival, point))
        ** (-1 if one.lower_is_better else 1)
        for one in THROUGHPUT
        if not one.is_detail
    }


def conclude(sweeps: dict[str, Sweep], _: Options) -> dict[str, Any]:
    """A case has one baseline, and the paper sets FTC against up to three."""
    found: dict[str, Any] = {}
    rows: list[list[str]] = []
    for name, sweep in sweeps.items():
        for rival, point in sorted(sweep.samples):
            if rival != FTC and all(sweep.values("per core", one, point) for one in (FTC, rival)):
                ratios = advantages(sweep, rival, point)
                found.setdefault(name, {}).setdefault(rival, {})[point] = ratios
                where = f"{name}, {sweep.case.parameter} {point}"
                rows.append([where, rival, *(f"{ratio:.2f}x" for ratio in ratios.values())])
    if rows:
        report.print_table([["FTC's speed", "against", *ratios], *rows])
    return found


def add_options(parser: argparse.ArgumentParser) -> None:
    cores = min(len(os.sched_getaffinity(0)), 8)
    numbers: Sequence[tuple[str, int | list[int], str]] = (
        ("--milliseconds", 500, "of each measurement"),
        ("--size", 256, "of a frame"),
        ("--window", 256, "the most packets in flight, for a throughput"),
        ("--rate", 2000, "packets a second, for a latency outside the case latency"),
        ("--state-sizes", [16, 64, 128, 256], "bytes that Gen writes"),
        ("--frame-sizes", [128, 256, 512], "for state-size"),
        ("--threads", powers_of_two(cores), "for threads; sharing and latency take the most"),
        ("--loads", [5, 20, 40, 80, 160], "thousands of packets a second, for latency"),
        ("--lengths", [2, 3, 4, 5], f"of the chain, up to {MAX_LENGTH}"),
        ("--factors", [2, 3, 4, 5], f"copies of the state, up to {MAX_FACTOR}"),
        ("--chain-threads", 1, "of each node, for length and replication"),
        ("--flows", 10_000, "the NAT's, for recovery"),
    )
    for flag, default, meaning in numbers:
        runner.add_number(parser, flag, default, meaning)
    parser.set_defaults(trials=3)


EXPERIMENT = Experiment(
    "ftc",
    __doc__,
    {
        "state-size": state_size,
        "sharing": sharing,
        "threads": threads,
        "latency": latency,
        "length": length,
        "replication": replication,
        "recovery": recovery.cases,
    },
    add_options,
    quick={
        "milliseconds": 60,
        "state_sizes": [128],
        "frame_sizes": [256],
        "threads": [1],
        "loads": [5],
        "lengths": [2],
        "factors": [3],
        "flows": 500,
    },
    packages=["ethtool"],
    conclude=conclude,
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
