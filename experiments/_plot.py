"""Draws an experiment: a panel for each measure of each case, with medians and their ranges."""

import math
import statistics
import textwrap
from pathlib import Path
from typing import Any

from _case import Measure, Point
from _sweep import Sweep

COLUMNS = 3
PANEL_INCHES = (4.8, 3.4)
MORE_COLOURS = ("navy", "gold", "darkgreen", "maroon", "indigo")
MARKERS = "osD^vPX*"
# Values that span this factor get a logarithmic axis.
WIDE_POINTS, WIDE_VALUES = 16, 100

Series = dict[str, dict[Point, list[float]]]
# Where on the horizontal axis each system's figure for each point is.
Places = dict[tuple[str, Point], float]


def draw(title: str, sweeps: list[Sweep], results: Path) -> None:
    """Puts a PNG file beside the results."""
    path = results.with_name(f"{results.name.removesuffix('.json')}.png")
    panels = [(sweep, measure) for sweep in sweeps for measure in sweep.shown_measures()]
    if not panels or not results.is_file():
        return
    try:
        from matplotlib.figure import Figure
    except ImportError:
        path.unlink(missing_ok=True)  # It would be taken for a plot of these results.
        print("There is no plot without matplotlib: sudo apt-get install python3-matplotlib")
        return
    columns = 2 if len(panels) == 4 else min(len(panels), COLUMNS)
    rows = math.ceil(len(panels) / columns)
    size = (PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows + 0.3)
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle(f"{title}: medians and ranges")
    systems = list(dict.fromkeys(system for sweep in sweeps for system in sweep.case.systems))
    for number, (sweep, measure) in enumerate(panels, 1):
        _draw_panel(figure.add_subplot(rows, columns, number), sweep, measure, systems)
    figure.savefig(path, dpi=100)
    print(f"Drawn in {path}")


def _draw_panel(axes: Any, sweep: Sweep, measure: Measure, all_systems: list[str]) -> None:
    case = sweep.case
    series = {
        system: found
        for system in case.systems
        if (
            found := {p: got for p in case.points if (got := sweep.values(measure.name, system, p))}
        )
    }
    # A system has the same colour in every panel.
    styles = {system: all_systems.index(system) for system in series}
    points = [p for p in dict.fromkeys(case.points) if any(p in one for one in series.values())]
    if len(points) > 1 and not any(isinstance(point, str) for point in points):
        places = _draw_lines(axes, series, styles, sorted(map(float, points)))
    else:
        places = _draw_bars(axes, series, styles, points)
    _mark_targets(axes, sweep, measure, places)
    medians = [statistics.median(values) for one in series.values() for values in one.values()]
    axes.margins(y=0.25)  # Room for the legend.
    if min(medians) > 0 and max(medians) >= WIDE_VALUES * min(medians):
        axes.set_yscale("log")
    elif min(medians) >= 0:
        axes.set_ylim(bottom=0)
    axes.set_title(f"{case.name}: {measure.name}")
    axes.set_xlabel(case.parameter)
    axes.set_ylabel(textwrap.fill(measure.unit or measure.name, 36))
    axes.grid(axis="y", alpha=0.3)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(fontsize="small", framealpha=0.6, ncols=3)


def _mark_targets(axes: Any, sweep: Sweep, measure: Measure, places: Places) -> None:
    marks = [
        (place, bound * (sweep.unit_of(target, *cell) or 1))
        for cell, place in places.items()
        for target, _, _ in sweep.verdicts(measure.name, *cell)
        for bound in target.bounds().values()
    ]
    if marks:
        style = {"marker": "_", "markersize": 20, "markeredgewidth": 2, "color": "black"}
        axes.plot(*zip(*marks, strict=True), linestyle="", label="target", zorder=4, **style)


def _colour(index: int) -> str:
    """matplotlib's ten, and then darker ones."""
    return f"C{index}" if index < 10 else MORE_COLOURS[index % len(MORE_COLOURS)]


def _heights(samples: list[list[float]]) -> tuple[list[float], list[list[float]]]:
    """The medians, and how far the samples reach below and above them."""
    medians = [statistics.median(values) for values in samples]
    below = [median - min(values) for median, values in zip(medians, samples, strict=True)]
    above = [max(values) - median for median, values in zip(medians, samples, strict=True)]
    return medians, [below, above]


def _draw_lines(axes: Any, series: Series, styles: dict[str, int], ticks: list[float]) -> Places:
    for system, samples in series.items():
        points = sorted(samples, key=float)
        medians, errors = _heights([samples[point] for point in points])
        style = {"color": _colour(styles[system]), "marker": MARKERS[styles[system] % len(MARKERS)]}
        axes.errorbar(points, medians, errors, capsize=3, label=system, **style)
    if ticks[0] > 0 and ticks[-1] >= WIDE_POINTS * ticks[0]:
        axes.set_xscale("log")
        axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.set_xticks(ticks, [f"{tick:,.10g}" for tick in ticks])
    return {(system, point): float(point) for system in series for point in series[system]}


def _draw_bars(axes: Any, series: Series, styles: dict[str, int], points: list[Point]) -> Places:
    # With nothing swept, the systems' names go under their bars.
    by_system = points == [""]
    width = 0.8 if by_system else 0.8 / len(series)
    found: Places = {}
    for index, (system, samples) in enumerate(series.items()):
        offset = index if by_system else (index + 0.5) * width - 0.4
        places = [points.index(point) + offset for point in samples]
        found |= {(system, point): place for point, place in zip(samples, places, strict=True)}
        medians, errors = _heights(list(samples.values()))
        label = None if by_system or len(series) == 1 else system
        axes.bar(
            places,
            medians,
            width,
            yerr=errors,
            capsize=3,
            color=_colour(styles[system]),
            label=label,
        )
    names = list(series) if by_system else list(map(str, points))
    letters = max(50 // len(names), 8)
    labels = [textwrap.fill(name, letters, break_long_words=False) for name in names]
    axes.set_xticks(range(len(names)), labels, fontsize="small")
    if len(names) == 1:
        axes.set_xlim(-1, 1)
    return found
