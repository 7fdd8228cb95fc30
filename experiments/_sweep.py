"""A case's samples, and what follows from them: medians, ratios and verdicts."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import _report as report
from _case import Case, Figures, Measure, Point, Target
from pawl_lab import LabError


@dataclass
class Sweep:
    case: Case
    samples: dict[tuple[str, Point], dict[str, list[float]]] = field(default_factory=dict)
    # Why a system could not run at a point.
    skipped: dict[tuple[str, Point], str] = field(default_factory=dict)

    def add(self, system: str, point: Point, figures: Figures) -> None:
        for name, value in figures.items():
            if not any(measure.name == name for measure in self.case.measures):
                raise LabError(f"the case {self.case.name} does not declare the measure {name}")
            if not math.isfinite(value):
                raise LabError(f"{self.case.label(system, point)}: {name} is {value}")
        for name, value in figures.items():
            self.samples.setdefault((system, point), {}).setdefault(name, []).append(value)

    def values(self, measure: str, system: str = "pawl", point: Point = "") -> list[float]:
        return self.samples.get((system, point), {}).get(measure, [])

    def median(self, measure: str, system: str = "pawl", point: Point = "") -> float:
        return statistics.median(self.values(measure, system, point))

    def best_baseline(self, measure: str, point: Point = "") -> str | None:
        rivals = [one for one in self.case.baselines() if self.values(measure, one, point)]
        is_cost = any(m.name == measure and m.lower_is_better for m in self.case.measures)
        best = min if is_cost else max
        return best(rivals, key=lambda one: self.median(measure, one, point)) if rivals else None

    def ratio(self, measure: str, system: str = "pawl", point: Point = "") -> float | None:
        """To the baseline. There is none if either has no sample, or the baseline's is zero."""
        if system in self.case.baselines() or not self.values(measure, system, point):
            return None
        divisor = self._baseline_median(measure, point)
        return self.median(measure, system, point) / divisor if divisor else None

    def verdicts(
        self, measure: str, system: str = "pawl", point: Point = ""
    ) -> list[tuple[Target, float, bool]]:
        """Each target that can be judged here, the figure that decided, and whether it is met."""
        found = []
        for target in self.case.targets:
            is_ours = system in (target.systems or {*self.case.systems} - {*self.case.baselines()})
            if target.measure != measure or not is_ours or point not in (target.points or [point]):
                continue
            values, divisor = (
                self.values(measure, system, point),
                self.unit_of(target, system, point),
            )
            if values and divisor:
                median = statistics.median(values) / divisor
                judged = (
                    [value / divisor for value in values] if target.in_every_trial else [median]
                )
                missed = [value for value in judged if not target.allows(value)]
                found.append((target, missed[0] if missed else median, not missed))
        return found

    def unit_of(self, target: Target, system: str, point: Point) -> float | None:
        """What the target's bounds are multiples of."""
        if target.of == "value":
            return 1
        if target.of == "baseline":
            return self._baseline_median(target.measure, point)
        first = self.values(target.measure, system, self.case.points[0])
        return statistics.median(first) if first and point != self.case.points[0] else None

    def is_met(self, system: str = "pawl", point: Point = "") -> bool:
        """Whether no target is missed there."""
        measures = (measure.name for measure in self.case.measures)
        return all(met for name in measures for *_, met in self.verdicts(name, system, point))

    def entries(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for point in self.case.points:
            if all((system, point) in self.samples for system in self.case.systems):
                found |= self.case.entries(self, point)
        return found

    def shown_measures(self) -> list[Measure]:
        names = {name for figures in self.samples.values() for name in figures}
        return [one for one in self.case.measures if one.name in names and not one.is_detail]

    def print(self) -> None:
        case, measures = self.case, self.shown_measures()
        rows = [[f"{case.name}: {case.parameter}" if case.parameter else case.name, ""]]
        rows[0] += [f"{m.name}, {m.unit}" if m.unit else m.name for m in measures] + ["target"]
        for system, point in self._cells():
            cells = [self._describe(measure, system, point) for measure in measures]
            rows.append([str(point), system, *cells, "; ".join(self._judge(system, point))])
        if self.samples:
            if not any(row[-1] for row in rows[1:]):
                rows[0][-1] = ""
            report.print_table(rows)
        for reason in dict.fromkeys(self.skipped.values()):
            labels = [case.label(*cell) for cell, why in self.skipped.items() if why == reason]
            print(f"\nLeft out {'; '.join(labels)}: {reason}")

    def to_json(self) -> dict[str, Any]:
        return {
            "parameter": self.case.parameter,
            "baseline": list(self.case.baselines()),
            "units": {measure.name: measure.unit for measure in self.case.measures},
            "rows": [
                {"point": point, "system": system, "measures": self._summaries(system, point)}
                for system, point in self._cells()
            ],
            "skipped": [
                {"point": point, "system": system, "reason": reason}
                for (system, point), reason in self.skipped.items()
            ],
        }

    def _cells(self) -> Iterator[tuple[str, Point]]:
        for point, system in product(dict.fromkeys(self.case.points), self.case.systems):
            if (system, point) in self.samples:
                yield system, point

    def _baseline_median(self, measure: str, point: Point) -> float | None:
        rival = self.best_baseline(measure, point)
        return self.median(measure, rival, point) if rival else None

    def _describe(self, measure: Measure, system: str, point: Point) -> str:
        if not (values := self.values(measure.name, system, point)):
            return ""
        ratio = self.ratio(measure.name, system, point)
        digits = measure.digits
        figure = report.spread(values, digits) if values[1:] else f"{values[0]:.{digits}f}"
        return figure + ("" if ratio is None else f" {ratio:.2f}x")

    def _judge(self, system: str, point: Point) -> Iterator[str]:
        for measure in self.case.measures:
            for target, figure, is_met in self.verdicts(measure.name, system, point):
                growth = f" ({figure:.2f}x)" if target.of == "first point" else ""
                yield f"{measure.name} {target}{growth}, {report.verdict(is_met)}"

    def _summaries(self, system: str, point: Point) -> dict[str, Any]:
        return {
            name: report.summarise(values)
            | {
                "ratio": self.ratio(name, system, point),
                "targets": [
                    {"target": str(target), "figure": figure, "is_met": is_met}
                    for target, figure, is_met in self.verdicts(name, system, point)
                ],
            }
            for name, values in self.samples[system, point].items()
        }
