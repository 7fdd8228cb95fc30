"""Runs an experiment: interleaved trials, progress, medians and ratios, JSON and a plot.

An experiment is a file of this directory that declares its cases:

    def trial(run: Trial) -> Figures:
        with runner.new_lab() as lab:
            ...  # Set up run.system, and load it with frames of run.point bytes.
            return {"rate": rate}

    def sizes(options: argparse.Namespace) -> list[Case]:
        rate = Measure("rate", "Mpps")
        target = Target("rate", at_least=0.9, of="baseline")
        return [
            Case("sizes", trial, [rate], ["pawl", "plain"], "frame bytes", options.sizes,
                 baseline="plain", targets=[target])
        ]

    def add_options(parser: argparse.ArgumentParser) -> None:
        runner.add_number(parser, "--sizes", [64, 256, 1500], "of a frame")

    EXPERIMENT = Experiment(
        "example", __doc__, {"sizes": sizes}, add_options, quick={"sizes": [64]}, packages=["wrk"]
    )

    if __name__ == "__main__":
        runner.launch(EXPERIMENT)

With --hosts, `new_lab` puts each host on the machine that the host list gives that name: `client`,
`server`, `operator`, `node1` and so on. It is a network namespace there too, with real interfaces
as eth0, eth1, ... A trial runs on a testbed if it keeps to these rules.

- Every host has `run`, `command`, `ip`, `sysctl`, `listens_on`, `limit_rate` and
  `signal_processes`. The lab has `add_host`, `spawn`, `serve`, `log`, `start`, `control`, `role`,
  `pause`, `unplug` and `kill`, so `pair`, `chain` and `nginx` work. What `spawn` returns for
  another machine is its ssh, and killing that does not end the process.
- Files that are written under `lab.directory` reach all machines before any command. None come
  back: use a command's output. Paths from `paths.pawl()` and `paths.pipeline()` are translated.
- Give meters `lab.process(name)`, never a bare pid. `cpu_ns`, `cpu_stopwatch`, `resident_bytes`
  and `machine_cpu_ns(host)` work anywhere. `perf_count` and `Callgrind` do not.
- `call`, `open_socket` and `local_netns` need a host on this machine, and so do `Traffic`, `Echo`
  and pawl-load. Use them on `client`, `server` and `operator`, and never on a node.
- There is no switch: no `lab.host(SWITCH)`, `links.cut`, mirroring or Open vSwitch. Nodes share no
  memory and no files.

What cannot work raises UnavailableError, and a trial may raise it too. The runner then says why,
leaves out that system at that point, and goes on. `lab.is_testbed` tells where a trial is.
"""

import argparse
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NoReturn

import _plot as plot
import _report as report
from _case import Case, Figures, Measure, Point, Target, Trial
from _labs import new_lab, testbed
from _options import add_number, add_seconds, shared_parser
from _progress import Progress
from _sweep import Sweep
from pawl_lab import LabError, UnavailableError
from pawl_lab.signals import exit_on_signals, uninterrupted

__all__ = [
    "Case",
    "Experiment",
    "Figures",
    "Measure",
    "Point",
    "Sweep",
    "Target",
    "Trial",
    "add_number",
    "add_seconds",
    "new_lab",
]


@dataclass(frozen=True)
class Experiment:
    name: str
    description: str | None
    # For each word of --cases, what makes its cases from the options. Equal names are one case.
    cases: Mapping[str, Callable[[argparse.Namespace], Sequence[Case]]]
    add_options: Callable[[argparse.ArgumentParser], None] = lambda _: None
    # The options' defaults under --quick, which also makes one trial the default.
    quick: Mapping[str, Any] = field(default_factory=dict)
    # The Debian packages that ./dev installs for it, beside the lab's and matplotlib.
    packages: Sequence[str] = ()
    # Is open throughout, for trials that all share something. They get it as `site`.
    setup: Callable[[argparse.Namespace], AbstractContextManager[Any]] = lambda _: nullcontext()
    # Gets the sweeps that have samples, by name, once all trials have run. It may print further
    # conclusions. What it returns is saved in `cases`.
    conclude: Callable[[dict[str, Sweep], argparse.Namespace], dict[str, Any]] | None = None


def launch(experiment: Experiment) -> NoReturn:
    exit_on_signals()
    try:
        run(experiment, parse_options(experiment))
    except (LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    sys.exit(0)


def parse_options(experiment: Experiment) -> argparse.Namespace:
    names = list(experiment.cases)
    parser = shared_parser(experiment.name, experiment.description, names, experiment.packages)
    experiment.add_options(parser)
    if parser.parse_args().quick:
        parser.set_defaults(**{"trials": 1, **experiment.quick})
    return parser.parse_args()


def run(experiment: Experiment, options: argparse.Namespace) -> None:
    """Whatever ends it, the samples so far are printed, saved and drawn."""
    cases = [case for name in options.cases for case in experiment.cases[name](options)]
    sweeps = {case.name: Sweep(case) for case in cases}
    report.check_output(options.output)
    is_complete = False
    with testbed(options.hosts) as machines:
        try:
            with experiment.setup(options) as site:
                _run_trials(list(sweeps.values()), options, site)
            is_complete = True
        finally:
            with uninterrupted():
                _publish(experiment, sweeps, options, is_complete, machines)
    if not any(sweep.samples for sweep in sweeps.values()):
        raise LabError("no case could run here")


def _publish(
    experiment: Experiment,
    sweeps: dict[str, Sweep],
    options: argparse.Namespace,
    is_complete: bool,
    machines: dict[str, Any],
) -> None:
    """The file comes first, since a terminal that has closed cannot be printed to."""
    measured = {name: sweep for name, sweep in sweeps.items() if sweep.samples}
    entries = {key: one for sweep in measured.values() for key, one in sweep.entries().items()}
    saved = {name: sweep.to_json() for name, sweep in sweeps.items()}
    more = {"complete": is_complete, "sweeps": saved, "testbed": machines}
    if measured:
        report.write(options, entries, **more)
    for sweep in sweeps.values():
        sweep.print()
    if not measured:
        return
    if is_complete and experiment.conclude:
        entries |= experiment.conclude(measured, options)
    if not is_complete:
        print("\nThe run did not finish. These are the trials that did.")
    report.save(options, entries, **more)
    plot.draw(experiment.name, list(measured.values()), options.output)


def _run_trials(sweeps: list[Sweep], options: argparse.Namespace, site: Any) -> None:
    """Each round has one trial of everything, so that a slow spell falls on all alike."""
    rounds = {sweep.case.name: sweep.case.trials or options.trials for sweep in sweeps}
    batches = [
        (sweep, number, system, points)
        for number in range(max(rounds.values(), default=0))
        for sweep in sweeps
        if number < rounds[sweep.case.name]
        for system, points in sweep.case.batches(number)
    ]
    progress = Progress([s.case.label(who, at) for s, _, who, points in batches for at in points])
    for sweep, number, system, points in batches:
        _run_batch(sweep, [Trial(system, at, options, number + 1, site) for at in points], progress)


def _run_batch(sweep: Sweep, trials: list[Trial], progress: Progress) -> None:
    case, system = sweep.case, trials[0].system
    left = [trial for trial in trials if (system, trial.point) not in sweep.skipped]
    for trial in trials:
        if trial not in left:
            progress.drop(case.label(system, trial.point))
    if not left:
        return

    def skip(trial: Trial, error: UnavailableError) -> None:
        sweep.skipped[system, trial.point] = str(error)
        progress.done(case.label(system, trial.point), f"left out: {error}")

    try:
        with case.setup(left[0]) if case.setup else nullcontext(left[0].site) as site:
            while left:
                trial = left.pop(0).at(site)
                try:
                    figures = case.trial(trial)
                except UnavailableError as error:
                    skip(trial, error)
                    continue
                sweep.add(system, trial.point, figures)
                progress.done(case.label(system, trial.point), case.describe(figures))
    except UnavailableError as error:
        for trial in left:
            skip(trial, error)
