"""How an experiment declares what it measures. _runner.py has an example."""

import argparse
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

if TYPE_CHECKING:
    from _sweep import Sweep

# A value of the swept parameter. Numbers are plotted as lines, and words as bars.
Point = int | float | str
# What a trial returns, by the measures' names.
Figures = dict[str, float]


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    digits: int = 2
    lower_is_better: bool = False
    # A detail is only saved, and has no place in the progress, the table or the plot.
    is_detail: bool = False


@dataclass(frozen=True)
class Target:
    """A bound on a median, or on its ratio to the baseline's or to its own at the first point."""

    measure: str
    at_least: float | None = None
    at_most: float | None = None
    under: float | None = None
    of: Literal["value", "baseline", "first point"] = "value"
    # Where it applies. By default, to every system but the baseline, at every point.
    systems: Sequence[str] = ()
    points: Sequence[Point] = ()
    # Whether every sample must keep to it, and not only the median.
    in_every_trial: bool = False

    def allows(self, value: float) -> bool:
        return (
            (self.at_least is None or value >= self.at_least)
            and (self.at_most is None or value <= self.at_most)
            and (self.under is None or value < self.under)
        )

    def bounds(self) -> dict[str, float]:
        named = {"at least": self.at_least, "at most": self.at_most, "under": self.under}
        return {words: bound for words, bound in named.items() if bound is not None}

    def __str__(self) -> str:
        suffix = {"value": "", "baseline": "x", "first point": "x the first"}[self.of]
        return " and ".join(f"{words} {bound:g}{suffix}" for words, bound in self.bounds().items())


@dataclass(frozen=True)
class Trial:
    """What a trial is asked to measure."""

    system: str
    # One of the case's points. It is typed loosely, since the trial knows which kind they are.
    point: Any
    options: argparse.Namespace
    # Which round this is, from 1.
    number: int = 1
    # What the case's `setup` gave, or else the experiment's.
    site: Any = None

    def at(self, site: Any) -> Self:
        return replace(self, site=site)


@dataclass(frozen=True)
class Case:
    """Measures each system at each point. A trial that finds something wrong raises LabError."""

    name: str
    # It may leave out a measure that its system lacks.
    trial: Callable[[Trial], Figures]
    measures: Sequence[Measure]
    systems: Sequence[str] = ("pawl",)
    # What the points are values of, with the unit: the label of the plot's axis.
    parameter: str = ""
    points: Sequence[Point] = ("",)
    # A ratio is a system's median over this one's. Of several, the best counts.
    baseline: str | tuple[str, ...] = ()
    targets: Sequence[Target] = ()
    # The number of rounds, if it is not that of --trials.
    trials: int | None = None
    # If given, it is open while one system goes through all points, for them to share a lab.
    setup: Callable[[Trial], AbstractContextManager[Any]] | None = None
    # Gives entries for `cases` in the saved results, from a point at which all systems have run.
    entries: Callable[["Sweep", Any], Mapping[str, Any]] = lambda *_: {}

    def baselines(self) -> tuple[str, ...]:
        return (self.baseline,) if isinstance(self.baseline, str) else self.baseline

    def batches(self, round_index: int) -> list[tuple[str, list[Point]]]:
        """One round, in which each system goes first in its turn."""
        first = round_index % len(self.systems)
        systems = [*self.systems[first:], *self.systems[:first]]
        points = list(dict.fromkeys(self.points))
        if self.setup:
            return [(system, points) for system in systems]
        return [(system, [point]) for point in points for system in systems]

    def label(self, system: str, point: Point) -> str:
        where = f"{self.parameter} {point}".strip()
        return ", ".join(filter(None, (self.name, where, system * (len(self.systems) > 1))))

    def describe(self, figures: Figures) -> str:
        shown = [one for one in self.measures if one.name in figures and not one.is_detail]
        parts = (f"{one.name} {figures[one.name]:.{one.digits}f} {one.unit}" for one in shown)
        return ", ".join(part.strip() for part in parts)
