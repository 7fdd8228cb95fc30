"""A web server behind TRODS against the same path without it, and what a failure costs a client."""

import argparse
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import _report as report
import _runner as runner
from _results import Result, as_entries, comparison
from _runner import Case, Experiment, Figures, Measure, Sweep, Target, Trial
from _trods_site import SLOW_MEGABITS, Site, new_site
from pawl_lab import LabError
from pawl_lab.phases import PHASES

BASELINE = "none"
# With one server, `ts` has nowhere to keep a connection's later requests.
CONTENDERS = {"short": ("ts", "kv"), "keep-alive": ("hybrid", "kv")}
WITH_MEMCACHED = ("kv", "hybrid")
# Saturated processors then raise no false alarm.
PATIENT = "TIMEOUT=1s"
LEAST_PROTECTED = 0.99
LATENCY_KIB = 512
CALM_DOWNLOADS = 5
STALL_TARGET_MS = 1000


def target_of(case: str, size: int, store: str) -> float:
    if case != "short":
        return 0
    if store == "ts":
        return 0.97 if size >= 16 else 0.93
    return 0.9 if size >= 16 else 0


@contextmanager
def rate_site(run: Trial) -> Iterator[tuple[Site, float | None]]:
    """With memcached's own rate of saves, if the store uses it."""
    words = [PATIENT, *run.options.settings, "SERVERS=1", f"STORE={run.system}"]
    with new_site(words, run.options.sizes) as site:
        has_memcached = run.system in WITH_MEMCACHED
        yield site, site.saves_a_second(run.options.seconds / 2) if has_memcached else None


def rate_trial(keeps_alive: bool, run: Trial) -> Figures:
    site, saves = run.site
    rate, share = site.wrk(run.point, keeps_alive, run.options.seconds)
    figures = {"rate": rate, "per server": rate}
    if saves:
        # The paper's throughput per server charges each with its share of a memcached.
        figures |= {"per server": rate / (1 + rate / saves), "saves": saves}
    return figures if run.system == BASELINE else figures | {"protected": share}


def rate_results(sweep: Sweep, size: int) -> Iterator[Result]:
    case = sweep.case.name
    for store in CONTENDERS[case]:
        samples = {one: sweep.values("rate", one, size) for one in (store, BASELINE)}
        measured = comparison(sweep, "per server", store, size)
        if saves := sweep.values("saves", store, size):
            before, samples["saves"] = sweep.ratio("rate", store, size), saves
            measured += f", {before:.2f}x before memcached's {statistics.median(saves):.0f} saves/s"
        if (share := min(sweep.values("protected", store, size))) < LEAST_PROTECTED:
            measured += f", only {share:.0%} protected"
        target = target_of(case, size, store)
        name, wanted = f"{case}, {size} KiB, {store}", f"{target}x" if target else ""
        yield Result(name, measured, wanted, sweep.is_met(store, size), samples)


def rates(name: str, options: argparse.Namespace) -> list[Case]:
    ratios = [
        Target("per server", at_least=ratio, of="baseline", systems=[store], points=[size])
        for store in CONTENDERS[name]
        for size in dict.fromkeys(options.sizes)
        if (ratio := target_of(name, size, store))
    ]
    return [
        Case(
            name,
            partial(rate_trial, name == "keep-alive"),
            [
                Measure("rate", "requests/s", 0),
                Measure("per server", "requests/s", 0),
                Measure("saves", "a second", 0, is_detail=True),
                Measure("protected", "of the responses", is_detail=True),
            ],
            [BASELINE, *CONTENDERS[name]],
            "KiB",
            options.sizes,
            baseline=BASELINE,
            targets=[*ratios, Target("protected", at_least=LEAST_PROTECTED, in_every_trial=True)],
            setup=rate_site,
            entries=as_entries(rate_results),
        )
    ]


@contextmanager
def latency_site(run: Trial) -> Iterator[tuple[Site, float]]:
    """With the median seconds of downloads that meet no failure."""
    with new_site([*run.options.settings, f"STORE={run.system}"], [LATENCY_KIB]) as site:
        calm = [site.fetch(LATENCY_KIB, site.port()).seconds() for _ in range(CALM_DOWNLOADS)]
        yield site, statistics.median(calm)


def latency_trial(run: Trial) -> Figures:
    site, calm = run.site
    (phase,) = (phase for phase in PHASES if phase.name == run.point)
    attempts = (site.seconds_with_failure(LATENCY_KIB, phase) for _ in range(5))
    if (seconds := next(filter(None, attempts), None)) is None:
        raise LabError(f"no connection reached the phase '{phase.name}'")
    return {"delay": (seconds - calm) * 1000}


def latency_results(sweep: Sweep, phase: str) -> Iterator[Result]:
    for store in sweep.case.systems:
        excess = sorted(sweep.values("delay", store, phase))
        ninetieth = excess[(len(excess) * 9 - 1) // 10]
        measured = f"{report.spread(excess, 1)} ms more, 90% within {ninetieth:.1f}"
        yield Result(f"latency, {store}, {phase}", measured, samples={"ms": excess})


def latency(options: argparse.Namespace) -> list[Case]:
    return [
        Case(
            "latency",
            latency_trial,
            [Measure("delay", "ms", 1)],
            options.stores,
            "phase",
            [phase.name for phase in PHASES],
            trials=options.failures,
            setup=latency_site,
            entries=as_entries(latency_results),
        )
    ]


def stall_trial(run: Trial) -> Figures:
    size = (run.point + 10) * SLOW_MEGABITS * 1_000_000 // 8 >> 10
    with new_site([*run.options.settings, f"STORE={run.system}"], [size]) as site:
        calm, stall = site.stalls(size, run.point)
    return {"stall": stall * 1000, "no_fault": calm * 1000}


def stall_results(sweep: Sweep, age: int) -> Iterator[Result]:
    for store in sweep.case.systems:
        stalls, calm = (sweep.values(name, store, age) for name in ("stall", "no_fault"))
        yield Result(
            f"stall, {store}, after {age} s",
            f"{max(stalls):.0f} ms, and {max(calm):.0f} with no failure",
            f"{STALL_TARGET_MS} ms",
            sweep.is_met(store, age),
            {"ms": stalls, "calm ms": calm},
        )


def stall(options: argparse.Namespace) -> list[Case]:
    return [
        Case(
            "stall",
            stall_trial,
            [Measure("stall", "ms", 0), Measure("no_fault", "ms", 0)],
            options.stores,
            "seconds into the download",
            [options.age],
            targets=[Target("stall", under=STALL_TARGET_MS, in_every_trial=True)],
            trials=options.stalls,
            entries=as_entries(stall_results),
        )
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    runner.add_number(parser, "--seconds", 1, "the length of a run of wrk")
    runner.add_number(parser, "--sizes", [1, 16, 128], "in KiB")
    runner.add_number(parser, "--failures", 10, "in each phase")
    runner.add_number(parser, "--age", 60, "seconds until the slow download's failure")
    runner.add_number(parser, "--stalls", 1, "slow downloads with each store")
    parser.add_argument(
        "--stores",
        nargs="+",
        choices=("kv", "ts", "hybrid"),
        default=["kv", "ts"],
        help="for latency and stall; default: kv ts",
    )


EXPERIMENT = Experiment(
    "trods",
    __doc__,
    {**{name: partial(rates, name) for name in CONTENDERS}, "latency": latency, "stall": stall},
    add_options,
    quick={"sizes": [16], "failures": 1, "age": 2, "stores": ["hybrid"]},
    packages=["memcached", "nftables", "wrk"],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
