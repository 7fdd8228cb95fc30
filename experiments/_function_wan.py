"""The WAN accelerator: what a random 10 MiB file costs in the tunnel, at first and again."""

from collections.abc import Iterator

import _report as report
import _runner as runner
from _functions import Cases
from _results import Result, as_entries
from _runner import Case, Figures, Measure, Point, Sweep, Target, Trial
from pawl_lab import UnavailableError, scenarios, wan
from pawl_lab.settings import Settings

# In per cent of the file.
LIMITS = {"bytes of a repeated file": 5, "growth of random data": 1}
REPEAT, GROWTH = LIMITS


def trial(run: Trial) -> Figures:
    with runner.new_lab() as lab:
        scenarios.up("wanopt", lab, Settings.parse(run.options.settings))
        if not lab.host("client").is_local:
            raise UnavailableError("the client's copy of the file can be checked only here")
        file = wan.publish_noise(lab)
        growth = 100 * (wan.fetch_ratio(lab, file) - 1)
        return {GROWTH: growth, REPEAT: 100 * wan.fetch_ratio(lab, file)}


def results(sweep: Sweep, point: Point) -> Iterator[Result]:
    for name, limit in LIMITS.items():
        percents, ((_, _, is_met),) = sweep.values(name), sweep.verdicts(name, point=point)
        measured = f"{report.spread(percents, 2)} %"
        yield Result(f"wan, {name}", measured, f"under {limit}%", is_met, {"pawl": percents})


WAN = Case(
    "wan",
    trial,
    [Measure(name, "%") for name in LIMITS],
    targets=[Target(name, under=limit, in_every_trial=True) for name, limit in LIMITS.items()],
    entries=as_entries(results),
)
CASES: Cases = {"wan": lambda _: [WAN]}
