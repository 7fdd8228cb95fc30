"""How long ONOS takes to recover Ch-Rec from a power-off, and the longest stall that it causes."""

import argparse
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import _report as report
import _runner as runner
from _labs import plain_lab
from _loads import watch_streams
from _runner import Case, Experiment, Figures, Measure, Sweep, Target, Trial
from pawl_lab import LabError
from pawl_lab.orchestrated import Site
from pawl_lab.scenarios import chain
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic

POSITIONS = {"firewall": 0, "monitor": 1, "nat": 2}
PHASES = ("detection", "initialization", "state", "rerouting")
TARGETS_MS = {"recovery": 100, "stall": 1000}
BUSY_PORT, IDLE_PORT = 9000, 9001
# Long enough for a stall of several retransmission timeouts to show.
WATCH_SECONDS = 2


def trial(run: Trial) -> Figures:
    (site, traffic), position = run.site, POSITIONS[run.point]
    site.wait_hosts()
    site.wait_running()
    watch_streams(traffic, WATCH_SECONDS)  # The last trial's wake is not what is measured.
    calm = watch_streams(traffic, WATCH_SECONDS)
    victim, known = site.ring()[position], site.events()[-1]["number"]
    site.lab.unplug(site.lab.node(victim))
    # Until the recovery should be over, ONOS is asked nothing and the victim's processes stay.
    # Ending them takes processor time from the survivors, as a real power-off would not.
    stall = watch_streams(traffic, WATCH_SECONDS)
    site.lab.kill(victim)
    site.wait_running(without=(victim,))
    events = site.events(after=known)
    ours = [one for one in events if any(move.get("from") == victim for move in one["moves"])]
    if not ours or ours[0]["lost"]:
        raise LabError(f"no recovery from the loss of {victim}: {events}")
    site.lab.start(victim)
    times = {phase: float(ours[0]["milliseconds"][phase]) for phase in PHASES}
    recovery = sum(times[phase] for phase in PHASES[1:])
    return times | {"recovery": recovery, "stall": stall, "no_fault": calm}


def open_idle(traffic: Traffic, server: str, count: int) -> None:
    traffic.send(100)
    while (left := count - len(traffic.clients.ends)) > 0:
        traffic.connect((server, IDLE_PORT), min(left, 100))
        traffic.wait_delivered()


@contextmanager
def loaded_chain(options: argparse.Namespace) -> Iterator[tuple[Site, Traffic]]:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with plain_lab() as lab:
        lab.require_own_switch()
        site = chain.up(lab, Settings.parse(options.settings))
        ends, server = (lab.host("client"), lab.host("server")), lab.address("server")
        with Traffic(*ends, BUSY_PORT, 2048) as busy, Traffic(*ends, IDLE_PORT) as idle:
            open_idle(idle, server, options.flows - options.busy)
            busy.pause = 0.02
            busy.send(ENDLESS)
            busy.connect((server, BUSY_PORT), min(options.busy, options.flows))
            yield site, busy
            print(f"{busy.finish() + idle.finish()} connections survived, with every byte right.")


def entries(sweep: Sweep, box: str) -> dict[str, Any]:
    figures = {name: report.summarise(got) for name, got in sweep.samples["pawl", box].items()}
    return {box: {"unit": "ms", "targets": TARGETS_MS} | figures}


def power_offs(options: argparse.Namespace) -> list[Case]:
    return [
        Case(
            "power-off",
            trial,
            [Measure(name, "ms", 0) for name in (*PHASES, "recovery", "stall", "no_fault")],
            points=options.cases,
            targets=[Target(n, under=ms, in_every_trial=True) for n, ms in TARGETS_MS.items()],
            entries=entries,
        )
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    runner.add_number(parser, "--flows", 1000, "open connections")
    runner.add_number(parser, "--busy", 20, "how many of them send")


EXPERIMENT = Experiment(
    "orchestrator",
    __doc__,
    dict.fromkeys(POSITIONS, power_offs),
    add_options,
    quick={"flows": 100},
    packages=["default-jdk-headless", "ethtool", "maven", "openvswitch-switch"],
    setup=loaded_chain,
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
