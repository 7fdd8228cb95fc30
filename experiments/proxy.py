"""Pawl's proxy against one-thread HAProxy, in interleaved trials on the same topology."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import _report as report
import _runner as runner
from _loads import CLOSING, iperf3, wrk
from _proxy_site import PACKAGES, build_haproxy_site, build_site, protected_throughout
from _runner import Case, Experiment, Figures, Measure, Sweep, Target, Trial
from pawl_lab.lab import Lab


@dataclass(frozen=True)
class Race:
    load: Callable[[Lab, int], float]
    unit: str
    target: float
    replicated: bool = True
    splicing: bool = False


RACES = {
    "bulk-unreplicated": Race(iperf3, "Gbit/s", 1.0, replicated=False, splicing=True),
    "bulk": Race(iperf3, "Gbit/s", 1.0),
    "keep-alive": Race(wrk, "k requests/s", 0.8),
    "short": Race(partial(wrk, headers=CLOSING), "k requests/s", 0.8),
}


def try_pawl(lab: Lab, race: Race, options: argparse.Namespace) -> float:
    build_site(lab, 2 if race.replicated else 1, options.settings)
    if not race.replicated:
        return race.load(lab, options.seconds)
    with protected_throughout(lab):
        return race.load(lab, options.seconds)


def try_haproxy(lab: Lab, race: Race, options: argparse.Namespace) -> float:
    build_haproxy_site(lab, race.splicing)
    return race.load(lab, options.seconds)


def trial(race: Race, run: Trial) -> Figures:
    attempt = try_pawl if run.system == "pawl" else try_haproxy
    with runner.new_lab() as lab:
        return {"rate": attempt(lab, race, run.options)}


def cases(name: str, _: argparse.Namespace) -> list[Case]:
    race, systems = RACES[name], ("haproxy", "pawl")

    def entries(sweep: Sweep, _: str) -> dict[str, Any]:
        rates = {system: report.summarise(sweep.values("rate", system)) for system in systems}
        return {
            name: {"unit": race.unit, "ratio": sweep.ratio("rate"), "target": race.target} | rates
        }

    return [
        Case(
            name,
            partial(trial, race),
            [Measure("rate", race.unit)],
            systems,
            baseline="haproxy",
            targets=[Target("rate", at_least=race.target, of="baseline")],
            entries=entries,
        )
    ]


EXPERIMENT = Experiment(
    "proxy",
    __doc__,
    {name: partial(cases, name) for name in RACES},
    runner.add_seconds,
    quick={"seconds": 1},
    packages=PACKAGES,
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
