"""The replicated kernel splice against HAProxy's splicing, and each offload's share on one core."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import _loads as loads
import _proxy_site as proxy
import _report as report
import _runner as runner
from _meters import machine_cpu_ns
from _results import Result, as_entries, comparison
from _runner import Case, Experiment, Figures, Measure, Point, Sweep, Target, Trial
from pawl_lab import LabError, pair, paths, redis
from pawl_lab.host import run
from pawl_lab.lab import Lab
from pawl_lab.settings import Settings

TRANSACTIONS_TARGET = 2.2
OFFLOADS = ("handshake", "teardown", "zero-copy", "lazy")
# Each adds one offload, as in the paper's table 3.
STACKS = ("plain stack", *(f"+ {offload}" for offload in OFFLOADS))
PHASES = ("SYN", "request", "FIN")
REDIS_REQUESTS_A_SECOND = 8000


def redis_short(lab: Lab, seconds: int) -> float:
    # The client closes first, so Linux would soon spend its time searching for a free port.
    for name in ("client", "node1"):
        lab.host(name).sysctl("net.ipv4.tcp_max_tw_buckets", 1000)
    redis.start(lab, lab.host("server"), loads.PORT)
    return redis.benchmark(lab, (pair.VIP, loads.PORT), seconds * REDIS_REQUESTS_A_SECOND) / 1000


@dataclass(frozen=True)
class Race:
    load: Callable[[Lab, int], float]
    unit: str
    target: float | None
    # The work in one of those units for a second, and its name.
    work: tuple[float, str] = (1000, "request")
    pipeline: str = "acceltcp/proxy.click"


RACES = {
    "bulk": Race(loads.iperf3, "Gbit/s", 2.0, (125_000, "KB")),
    "keep-alive": Race(loads.wrk, "k requests/s", 1.0),
    "short": Race(partial(loads.wrk, headers=loads.CLOSING), "k requests/s", 0.9),
    "redis": Race(redis_short, "k requests/s", None, pipeline="acceltcp/l7-proxy.click"),
}


def measure(lab: Lab, race: Race, seconds: int) -> tuple[float, float]:
    """The rate, and the nanoseconds of processor time for each piece of work, on a whole machine.

    On a testbed, that is the proxy's.
    """
    node = lab.host("node1")
    before = machine_cpu_ns(node)
    rate, taken = race.load(lab, seconds), machine_cpu_ns(node) - before
    requests = seconds * REDIS_REQUESTS_A_SECOND if race.load is redis_short else None
    return rate, taken / (requests or rate * race.work[0] * seconds)


def try_pawl(lab: Lab, race: Race, options: argparse.Namespace) -> tuple[float, float]:
    backend = f"{pair.SERVER}:{loads.PORT}"
    settings = Settings.parse([f"BACKEND={backend}", f"BACKENDS={backend}", *options.settings])
    pair.add_endpoints(lab, settings)
    pair.add_nodes(lab, settings, race.pipeline)
    with proxy.protected_throughout(lab):
        figures = measure(lab, race, options.seconds)
    node = lab.control("node1")
    if node.read("accel.fallen_back") != "0" or node.read("accel.splices_declined") != "0":
        raise LabError(f"not all was offloaded:\n{lab.log('node1').read_text()}")
    return figures


def try_haproxy(lab: Lab, race: Race, options: argparse.Namespace) -> tuple[float, float]:
    proxy.build_haproxy_site(lab, splicing=True)
    return measure(lab, race, options.seconds)


def try_no_proxy(lab: Lab, race: Race, options: argparse.Namespace) -> tuple[float, float]:
    """The ceiling: the server has the proxy's address itself."""
    proxy.build_site(lab, 0, [])
    lab.host("server").ip(f"address add {pair.VIP}/24 dev eth0")
    return measure(lab, race, options.seconds)


ATTEMPTS = {"haproxy": try_haproxy, "pawl": try_pawl, "no proxy": try_no_proxy}


def race_trial(race: Race, run: Trial) -> Figures:
    with runner.new_lab() as lab:
        rate, cost = ATTEMPTS[run.system](lab, race, run.options)
    return {"rate": rate, "cpu": cost}


def race_results(sweep: Sweep, _: Point) -> list[Result]:
    name, target = sweep.case.name, RACES[sweep.case.name].target
    samples = {system: sweep.values("rate", system) for system in ATTEMPTS}
    samples |= {f"{system}-cpu": sweep.values("cpu", system) for system in ATTEMPTS}
    wanted = f"{target:.1f}x" if target else ""
    return [
        Result(name, comparison(sweep, "rate"), wanted, sweep.is_met(), samples),
        Result(f"{name}, CPU", comparison(sweep, "cpu")),
        Result(f"{name}, no proxy", comparison(sweep, "rate", "no proxy")),
    ]


def race_cases(name: str, _: argparse.Namespace) -> list[Case]:
    race = RACES[name]
    target = Target("rate", at_least=race.target, of="baseline", systems=["pawl"])
    return [
        Case(
            name,
            partial(race_trial, race),
            [Measure("rate", race.unit), Measure("cpu", f"ns a {race.work[1]}", 0)],
            list(ATTEMPTS),
            baseline="haproxy",
            targets=[target] if race.target else [],
            entries=as_entries(race_results),
        )
    ]


def transaction_trial(trial: Trial) -> Figures:
    tool, offloads = paths.build() / "bin/pawl-transactions", OFFLOADS[: STACKS.index(trial.system)]
    costs = list(map(float, run(tool, trial.options.seconds, *offloads).split()))
    return {"rate": 1e6 / sum(costs), "cost": sum(costs), **dict(zip(PHASES, costs, strict=True))}


def transaction_results(sweep: Sweep, _: Point) -> Iterator[Result]:
    for name in STACKS:
        ratio, totals = sweep.ratio("rate", name) or 1, sweep.values("cost", name)
        parts = ", ".join(f"{phase} {sweep.median(phase, name):.0f}" for phase in PHASES)
        measured = f"{ratio:.2f}x: {report.spread(totals, 0)} ns; {parts}"
        target = f"{TRANSACTIONS_TARGET}x" if name == STACKS[-1] else ""
        yield Result(name, measured, target, ratio >= TRANSACTIONS_TARGET, {"ns": totals})


TRANSACTIONS = Case(
    "transactions",
    transaction_trial,
    [
        Measure("rate", "k transactions/s", 0),
        Measure("cost", "ns", 0, is_detail=True),
        *(Measure(phase, "ns", 0) for phase in PHASES),
    ],
    STACKS,
    baseline=STACKS[0],
    targets=[Target("rate", at_least=TRANSACTIONS_TARGET, of="baseline", systems=STACKS[-1:])],
    entries=as_entries(transaction_results),
)

EXPERIMENT = Experiment(
    "splice",
    __doc__,
    {
        **{name: partial(race_cases, name) for name in RACES},
        "transactions": lambda _: [TRANSACTIONS],
    },
    runner.add_seconds,
    quick={"seconds": 1},
    packages=[*proxy.PACKAGES, "redis-server"],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
