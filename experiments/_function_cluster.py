"""Live migration, and how a cluster shares its load."""

import argparse
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager

import _report as report
import _runner as runner
from _echo import PORT, Echo
from _failover_site import CLIENT, lengthen_sync_link
from _functions import Cases
from _meters import cpu_stopwatch
from _results import Result, as_entries
from _runner import Case, Figures, Measure, Point, Sweep, Target
from pawl_lab import LabError, cluster, pair
from pawl_lab.ctl_migrate import migrate
from pawl_lab.lab import Lab
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic

# Each way. Beside this, the time that the nodes take to compute is small.
DELAY_MICROSECONDS = 5000
PAUSE_TARGET = 2
MOVES = 10
WATCH_SECONDS = 0.3
BUSY = 64
# The offered load is the same for any number of nodes: about 40 MB/s in all.
STREAMS, WRITE_SIZE, WRITE_PAUSE = 96, 1 << 16, 0.3
NODES = {"one": 1, "three": 3}


@contextmanager
def new_cluster(options: argparse.Namespace, *words: str) -> Iterator[Lab]:
    settings = Settings.parse([*words, f"BACKEND={pair.SERVER}:{PORT}", *options.settings])
    with runner.new_lab() as lab:
        cluster.add_endpoints(lab, settings)
        cluster.add_nodes(lab, settings, "hatcp/cluster.click")
        yield lab


def move(lab: Lab, source: str, target: str, count: int) -> None:
    moved = migrate(lab.control(source), cluster.sync_address(target), count, 60)["moved"]
    if moved != count:
        raise LabError(f"{moved} sessions moved, and not {count}")


@contextmanager
def undisturbed(lab: Lab) -> Iterator[None]:
    before = cluster.counts(lab, "epoch")
    yield
    if cluster.counts(lab, "epoch") != before:
        raise LabError("a group changed its epoch during the trial")


def pause_trial(options: argparse.Namespace) -> Figures:
    """One small message at a time goes to and fro, while its session moves between two nodes.

    The pause is how much longer the slowest one takes than it would have at the node that it left.
    """
    with new_cluster(options, "NODES=2", "LACP=false", "TIMEOUT=400ms") as lab:
        lengthen_sync_link(lab, DELAY_MICROSECONDS)
        first, second = map(lab.host, lab.nodes())
        near, far = pair.address("sync", 1), pair.address("sync", 2)
        with Echo(first, second, near, 1, 1000, (far, PORT)) as direct:
            link = direct.watch(WATCH_SECONDS).round_trip
        cluster.wait_settled(lab)
        pauses = []
        with (
            Echo(lab.host("client"), lab.host("server"), CLIENT, 1, 2000) as echo,
            undisturbed(lab),
        ):
            for _ in range(MOVES):
                sessions = cluster.counts(lab, "sessions")
                target, source = sorted(sessions, key=sessions.__getitem__)
                echo.forget()
                usual = echo.watch(WATCH_SECONDS).round_trip / 2
                move(lab, source, target, 1)
                pauses.append(echo.watch(WATCH_SECONDS).stall - usual)
            echo.check()
    return {"longest": max(pauses) / link, "median": statistics.median(pauses) / link, "link": link}


def busy_trial(options: argparse.Namespace) -> Figures:
    """The paper's figure 9: all connections are on one node, and then half of them move."""
    with (
        new_cluster(options, "NODES=2", "LACP=false", "TIMEOUT=400ms") as lab,
        Traffic(lab.host("client"), lab.host("server"), PORT, 1 << 14) as traffic,
    ):
        traffic.send(1000)
        traffic.connect((pair.VIP, 80), BUSY)
        traffic.wait_delivered()
        move(lab, "node2", "node1", cluster.counts(lab, "sessions")["node2"])
        traffic.send(ENDLESS)
        time.sleep(options.seconds / 2)
        with undisturbed(lab):
            before, begun = sum(cluster.retransmission_timeouts(lab).values()), time.monotonic()
            move(lab, "node1", "node2", BUSY // 2)
            taken = time.monotonic() - begun
            time.sleep(options.seconds / 2)
            traffic.wait_fresh_bytes()
            timeouts = sum(cluster.retransmission_timeouts(lab).values()) - before
        traffic.finish()
    return {"timeouts": timeouts, "milliseconds": taken * 1000}


def load_trial(nodes: int, options: argparse.Namespace) -> Figures:
    """The busiest node's share of the payload, and its processor time for each MB of the whole."""
    with (
        new_cluster(options, f"NODES={nodes}", "TIMEOUT=400ms") as lab,
        Traffic(lab.host("client"), lab.host("server"), PORT, WRITE_SIZE) as traffic,
    ):
        traffic.pause = WRITE_PAUSE
        traffic.send(ENDLESS)
        traffic.connect((pair.VIP, 80), STREAMS)
        traffic.wait_fresh_bytes()
        with undisturbed(lab):
            before = cluster.counts(lab, "bytes_received")
            stopwatch = cpu_stopwatch(lab, lab.nodes())
            time.sleep(options.seconds)
            after, busiest = cluster.counts(lab, "bytes_received"), max(stopwatch().values())
        traffic.finish()
    payloads = [after[node] - before[node] for node in before]
    return {"share": max(payloads) / sum(payloads), "cpu": busiest / sum(payloads)}


def pause_results(sweep: Sweep, point: Point) -> list[Result]:
    samples = sweep.samples["pawl", point]
    longest, link = report.spread(samples["longest"], 2), sweep.median("link")
    measured = f"{longest} round trips of {link:.1f} ms, the longest of {MOVES} moves"
    return [Result(sweep.case.name, measured, f"at most {PAUSE_TARGET}", sweep.is_met(), samples)]


def busy_results(sweep: Sweep, point: Point) -> list[Result]:
    samples = sweep.samples["pawl", point]
    timeouts, taken = sum(samples["timeouts"]), report.spread(samples["milliseconds"], 0)
    measured = f"{timeouts:.0f} timeouts in all; {BUSY // 2} of {BUSY} moved in {taken} ms"
    return [Result(sweep.case.name, measured, "no timeout", sweep.is_met(), samples)]


def load_results(sweep: Sweep, _: Point) -> Iterator[Result]:
    for measure in sweep.case.measures:
        samples = {system: sweep.values(measure.name, system) for system in NODES}
        few, many = (report.spread(values, 2) for values in samples.values())
        measured = f"{few} alone, {many} among three, {measure.unit}"
        is_met = all(met for *_, met in sweep.verdicts(measure.name, "three"))
        yield Result(f"cluster-{measure.name}", measured, "falls", is_met, samples)


PAUSE = Case(
    "migration-pause",
    lambda run: pause_trial(run.options),
    [
        Measure("longest", "round trips"),
        Measure("median", "round trips"),
        Measure("link", "ms", is_detail=True),
    ],
    targets=[Target("longest", at_most=PAUSE_TARGET)],
    entries=as_entries(pause_results),
)
UNDER_LOAD = Case(
    "migration-busy",
    lambda run: busy_trial(run.options),
    [Measure("timeouts", "", 0), Measure("milliseconds", "", 0)],
    targets=[Target("timeouts", at_most=0, in_every_trial=True)],
    entries=as_entries(busy_results),
)
SHARING = Case(
    "cluster-load",
    lambda run: load_trial(NODES[run.system], run.options),
    [Measure("share", "of the payload"), Measure("cpu", "ms for each MB")],
    list(NODES),
    baseline="one",
    targets=[Target(name, under=1, of="baseline") for name in ("share", "cpu")],
    entries=as_entries(load_results),
)

CASES: Cases = {
    PAUSE.name: lambda _: [PAUSE],
    UNDER_LOAD.name: lambda _: [UNDER_LOAD],
    SHARING.name: lambda _: [SHARING],
}
