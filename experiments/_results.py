"""Findings in words, for the `cases` of the saved results."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import _report as report
from _runner import Point, Sweep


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
