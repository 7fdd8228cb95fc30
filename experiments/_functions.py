"""What the cases of the benchmarks `functions`, `splice`, `fttcp` and `trods` share."""

import argparse
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import _report as report
import _runner as runner
from _runner import Case, Measure, Point, Sweep, Target, Trial
from pawl_lab.lab import Lab

# For each word of --cases. The options have `seconds` and `settings`.
Cases = dict[str, Callable[[argparse.Namespace], list[Case]]]
# Fills an empty lab, and measures it once.
Attempt = Callable[[Lab, argparse.Namespace], float]


@dataclass(frozen=True)
class Result:
    """One of the saved results' `cases`: a finding in words, and the raw figures."""

    name: str
    measured: str
    target: str = ""
    is_met: bool = True
    samples: dict[str, list[float]] = field(default_factory=dict)


def as_entries(
    results: Callable[[Sweep, Any], Iterable[Result]],
) -> Callable[[Sweep, Any], dict[str, Any]]:
    return lambda sweep, point: {result.name: asdict(result) for result in results(sweep, point)}


def comparison(sweep: Sweep, name: str, system: str = "pawl", point: Point = "") -> str:
    """A measure's ratio to the baseline, and the two figures behind it."""
    (measure,) = (one for one in sweep.case.measures if one.name == name)
    rival = sweep.best_baseline(name, point) or system
    ours, theirs = (
        report.spread(sweep.values(name, one, point), measure.digits) for one in (system, rival)
    )
    ratio = sweep.ratio(name, system, point)
    figures = f"{ours} against {rival}'s {theirs} {measure.unit}"
    return figures if ratio is None else f"{ratio:.2f}x: {figures}"


def race(name: str, unit: str, target: float, attempts: Mapping[str, Attempt]) -> Case:
    """Compares "pawl" with the fastest of the others."""

    def trial(run: Trial) -> dict[str, float]:
        with runner.new_lab() as lab:
            return {"rate": attempts[run.system](lab, run.options)}

    def results(sweep: Sweep, _: Point) -> list[Result]:
        samples = {system: sweep.values("rate", system) for system in attempts}
        return [Result(name, comparison(sweep, "rate"), f"{target:.1f}x", sweep.is_met(), samples)]

    return Case(
        name,
        trial,
        [Measure("rate", unit)],
        list(attempts),
        baseline=tuple(system for system in attempts if system != "pawl"),
        targets=[Target("rate", at_least=target, of="baseline")],
        entries=as_entries(results),
    )
