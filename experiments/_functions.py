"""What the cases of the benchmark `functions` share."""

import argparse
from collections.abc import Callable, Mapping

import _runner as runner
from _results import Result, as_entries, comparison
from _runner import Case, Figures, Measure, Point, Sweep, Target, Trial
from pawl_lab.lab import Lab

# For each word of --cases. The options have `seconds` and `settings`.
Cases = dict[str, Callable[[argparse.Namespace], list[Case]]]
# Fills an empty lab, and measures it once.
Attempt = Callable[[Lab, argparse.Namespace], float]


def race(name: str, unit: str, target: float, attempts: Mapping[str, Attempt]) -> Case:
    """Compares "pawl" with the fastest of the others."""

    def trial(run: Trial) -> Figures:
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
