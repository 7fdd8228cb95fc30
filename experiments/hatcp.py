"""The HA/TCP paper's experiments: coalescing, batching, overhead, CPU, latency and migration."""

import argparse
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import _bulk as bulk
import _loads as loads
import _runner as runner
from _failover_site import SWITCHOVER_WATCH_SECONDS, new_site, stall_at
from _failover_site import Site as FailoverSite
from _function_cluster import busy_trial, pause_trial
from _hatcp_site import BULK, Site, Usage
from _runner import Case, Experiment, Figures, Measure, Trial
from pawl_lab import LabError
from pawl_lab.lab import Lab

SYSTEMS = ("replicated", "unreplicated")
LARGEST_PLAIN_FRAME = 1514
# Frames to a log entry. Now and then a node reads twice before it writes one.
MOST_UNBATCHED = 1.1
PROBE_RATE = 1000
WARM_UP_SECONDS = 0.2
MESSAGE_BYTES = 64  # Of pawl-echo's requests, and of their echoes.
BACKGROUND_CONNECTIONS = 64
SWITCHOVER_RATE = 10_000


@dataclass(frozen=True)
class Path:
    """How a stream's frames cross the primary's device."""

    direction: str
    is_coalesced: bool
    settings: Sequence[str] = ()
    # If not None, frames of one MTU arrive, and this is the primary's GRO.
    gro: bool | None = None


RECEIVE = Path("in", True)
TRANSMIT = Path("out", True)
RECEIVE_PATHS = {
    "off": Path("in", False, gro=False),
    "GRO": Path("in", True, gro=True),
    "offloaded": RECEIVE,
}
XDP_PATHS = {
    "off": Path("in", False, ["DEVICE=af_xdp+coalesce=false"]),
    "on": Path("in", True, ["DEVICE=af_xdp+coalesce=true"]),
}
TRANSMIT_PATHS = {"off": Path("out", False, ["GSO=false"]), "on": TRANSMIT}

CPU = ("primary", "replica", "in all")
FRAMES_AN_ENTRY = Measure("batch", "frames an entry", 1)
STREAM_MEASURES = [
    Measure("rate", "Gbit/s"),
    *(Measure(name, "CPU ns a byte", lower_is_better=True) for name in CPU),
    Measure("frame", "bytes", 0),
    FRAMES_AN_ENTRY,
]
REQUEST_MEASURES = [
    Measure("rate", "k requests/s", 1),
    *(Measure(name, "CPU µs a request", 1, lower_is_better=True) for name in CPU),
    FRAMES_AN_ENTRY,
]


def seconds_of(run: Trial) -> float:
    return float(run.options.milliseconds / 1000)


def check_coalescing(frame_bytes: float, is_coalesced: bool) -> None:
    if (frame_bytes > LARGEST_PLAIN_FRAME) != is_coalesced:
        state = "on" if is_coalesced else "off"
        raise LabError(
            f"coalescing should be {state}, but the mean frame is {frame_bytes:.0f} bytes"
        )


def check_batching(usage: Usage, burst: int) -> None:
    if (usage.frames_an_entry() > MOST_UNBATCHED) != (burst > 1):
        raise LabError(
            f"BURST is {burst}, but a log entry has {usage.frames_an_entry():.2f} frames on average"
        )


def build_site(lab: Lab, run: Trial, *words: str) -> Site:
    options = run.options
    return Site(lab, run.system == "replicated", [*options.settings, *words], options.sync_mtu)


def stream(path: Path, run: Trial, more: Sequence[str] = ()) -> tuple[Figures, Usage]:
    options = run.options
    with runner.new_lab() as lab:
        site = build_site(lab, run, *path.settings, *more)
        if path.gro is not None:
            site.segment_on_the_wire(path.gro)
        moved = 0

        def load() -> float:
            nonlocal moved
            moved, seconds = bulk.transfer(
                lab.host("client"), BULK, path.direction, options.milliseconds, options.streams
            )
            return moved * 8 / seconds / 1e9

        rate, usage = site.measure(load)
    counter, device = ("bytes_received", "from") if path.direction == "in" else ("bytes_sent", "to")
    if usage.counts[f"ha.{counter}"] < moved:
        raise LabError(f"the client moved {moved} bytes, but the primary counted fewer")
    check_coalescing(frame_bytes := usage.frame_bytes(device), path.is_coalesced)
    figures = {"rate": rate, "frame": frame_bytes, "batch": usage.frames_an_entry()}
    return figures | usage.cpu_figures(moved), usage


def stream_by(paths: dict[str, Path], run: Trial) -> Figures:
    return stream(paths[run.point], run)[0]


def stream_in_bursts(run: Trial) -> Figures:
    figures, usage = stream(RECEIVE_PATHS["off"], run, [f"BURST={run.point}"])
    check_batching(usage, run.point)
    return figures


def requests_in_bursts(run: Trial) -> Figures:
    seconds = math.ceil(seconds_of(run))
    with runner.new_lab() as lab:
        site = build_site(lab, run, f"BURST={run.point}")
        loads.start_nginx(lab)
        rate, usage = site.measure(lambda: loads.run_wrk(lab, seconds, ()))
    check_batching(usage, run.point)
    # Nanoseconds for each thousand requests, and a thousand more, make microseconds for each.
    cpu = usage.cpu_figures(rate * seconds * 1e6)
    return {"rate": rate, "batch": usage.frames_an_entry()} | cpu


def latency(run: Trial) -> Figures:
    """As in the paper, one client probes while another makes the load."""
    nodes = 2 if run.system == "replicated" else 1
    with new_site([*run.options.settings, f"NODES={nodes}"]) as site:
        if run.point:
            site.connect(BACKGROUND_CONNECTIONS, run.point)
        probe = site.connect(1, PROBE_RATE)
        primary = site.settled_primary()
        probe.watch(WARM_UP_SECONDS)
        epoch, before = (site.counter(primary, name) for name in ("epoch", "bytes_received"))
        began = time.monotonic()
        round_trip = probe.watch(seconds_of(run)).round_trip
        received = site.counter(primary, "bytes_received") - before
        served = received / (2 * MESSAGE_BYTES) / (time.monotonic() - began)
        if site.counter(primary, "epoch") != epoch:
            raise LabError("the trial was not protected throughout")
        site.check()
    return {"round trip": round_trip * 1000, "served": served}


def switchover(run: Trial) -> Figures:
    """The paper's migration: to a node that has been replicating the connection all along."""
    load = argparse.Namespace(settings=run.options.settings, connections=1, rate=SWITCHOVER_RATE)
    stalls = stall_at(FailoverSite.switchover, [], load, seconds=SWITCHOVER_WATCH_SECONDS)
    return {"stall": stalls["stall"] * 1000, "with no event": stalls["no_fault"] * 1000}


def move(run: Trial) -> Figures:
    pauses = pause_trial(run.options)
    return {"pause": pauses["median"], "longest": pauses["longest"], "link": pauses["link"]}


def rebalance(run: Trial) -> Figures:
    figures = busy_trial(argparse.Namespace(settings=run.options.settings, seconds=seconds_of(run)))
    return {"time": figures["milliseconds"], "timeouts": figures["timeouts"]}


def compare(
    name: str,
    trial: Callable[[Trial], Figures],
    measures: Sequence[Measure],
    parameter: str,
    points: Sequence[runner.Point],
) -> Case:
    return Case(name, trial, measures, SYSTEMS, parameter, points, baseline="unreplicated")


def stream_case(name: str, parameter: str, paths: dict[str, Path]) -> Case:
    return compare(name, partial(stream_by, paths), STREAM_MEASURES, parameter, list(paths))


def coalescing_cases(_: argparse.Namespace) -> list[Case]:
    return [
        stream_case("coalescing-receive", "coalescing", RECEIVE_PATHS),
        stream_case("coalescing-transmit", "GSO", TRANSMIT_PATHS),
    ]


def xdp_cases(_: argparse.Namespace) -> list[Case]:
    return [stream_case("coalescing-af_xdp", "coalescing", XDP_PATHS)]


def batching_cases(options: argparse.Namespace) -> list[Case]:
    return [
        compare("batching-stream", stream_in_bursts, STREAM_MEASURES, "BURST", options.bursts),
        compare("batching-requests", requests_in_bursts, REQUEST_MEASURES, "BURST", options.bursts),
    ]


def overhead_cases(_: argparse.Namespace) -> list[Case]:
    return [stream_case("overhead", "bound by", {"receive": RECEIVE, "transmit": TRANSMIT})]


def latency_cases(options: argparse.Namespace) -> list[Case]:
    measures = [Measure("round trip", "µs", 0, lower_is_better=True), Measure("served", "/s", 0)]
    return [compare("latency", latency, measures, "other requests/s", [0, options.background])]


def switchover_cases(_: argparse.Namespace) -> list[Case]:
    measures = [Measure(name, "µs", 0, True) for name in ("stall", "with no event")]
    return [Case("switchover", switchover, measures)]


def migration_cases(_: argparse.Namespace) -> list[Case]:
    pauses = [Measure(name, "round trips", lower_is_better=True) for name in ("pause", "longest")]
    costs = [Measure("time", "ms", 0, True), Measure("timeouts", "", 0, True)]
    return [
        Case("migration-pause", move, [*pauses, Measure("link", "ms", 1)]),
        Case("migration-busy", rebalance, costs),
    ]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(trials=3)
    runner.add_number(parser, "--milliseconds", 1000, "of each load")
    runner.add_number(parser, "--streams", 1, "bulk connections at once")
    runner.add_number(parser, "--sync-mtu", 9000, "of the sync link, where frames are replicated")
    runner.add_number(parser, "--bursts", [1, 32], "frames that a node reads at once")
    runner.add_number(parser, "--background", 10_000, "requests a second beside latency's probe")


EXPERIMENT = Experiment(
    "hatcp",
    __doc__,
    {
        "overhead": overhead_cases,
        "coalescing": coalescing_cases,
        "af_xdp": xdp_cases,
        "batching": batching_cases,
        "latency": latency_cases,
        "switchover": switchover_cases,
        "migration": migration_cases,
    },
    add_options,
    quick={"milliseconds": 150, "background": 2000},
    packages=["ethtool", "wrk"],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
