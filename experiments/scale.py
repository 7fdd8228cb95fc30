"""Time and memory for each flow, connection and rule, at the usual numbers and at ten times."""

import argparse
import resource
from collections.abc import Callable, Sequence
from functools import partial

import _runner as runner
from _chain_site import NAT, Site, Traffic, replicated_pipeline
from _failover_site import MOST_IDLE, new_site
from _meters import cpu_ns, cpu_stopwatch, resident_bytes
from _proxy_site import protected_throughout
from _runner import Case, Experiment, Figures, Measure, Target, Trial
from _scale_rules import GROUP, firewall
from pawl_lab import LabError, paths
from pawl_lab.host import Process
from pawl_lab.host import run as run_program
from pawl_lab.lab import Lab

MOST_GROWTH = 1.5
# How many items carry traffic while the others are only present.
FEW_FLOWS, FEW_CONNECTIONS, FEW_RULES = 1000, 1000, 64
# Opening connections keeps every core busy, and that must not pass for a node's death.
PATIENT = "TIMEOUT=400ms"
STARTS = 5

MEASURES = [
    Measure("add", "µs", lower_is_better=True),
    Measure("packet, few active", "µs", lower_is_better=True),
    Measure("packet, all active", "µs", lower_is_better=True),
    Measure("memory", "bytes", 0, lower_is_better=True),
]


def cost(lab: Lab, nodes: Sequence[str], work: Callable[[], int]) -> float:
    """The busiest node's microseconds for each of the units that `work` says it has done."""
    stopwatch = cpu_stopwatch(lab, nodes)
    units = work()
    return max(stopwatch().values()) / units / 1000


def flows(run: Trial) -> Figures:
    count, packets = run.point, run.options.packets
    with runner.new_lab() as lab:
        site = Site(lab, words=run.options.settings)
        site.start_replicated(replicated_pipeline([NAT]))
        nodes = [lab.process(name) for name in lab.plan.ring]

        def cost_of(requests: int, active: int) -> float:
            spent = cost(lab, lab.plan.ring, partial(site.send, Traffic(requests, flows=active)))
            sizes = [int(lab.control(name).read("box0/rw.size")) for name in lab.plan.ring]
            if set(sizes) != {count}:
                raise LabError(f"the copies have {sizes} flows, and each should have {count}")
            return spent

        # So that packet buffers are not mistaken for flows.
        site.send(Traffic(10_000, flows=1))
        empty = [resident_bytes(node) for node in nodes]
        add = cost_of(count, count)
        grown = max(resident_bytes(node) - then for node, then in zip(nodes, empty, strict=True))
        return {
            "add": add,
            "packet, few active": cost_of(packets, min(count, FEW_FLOWS)),
            "packet, all active": cost_of(max(packets, count), count),
            "memory": grown / count,
        }


def used_so_far(process: Process) -> tuple[int, int]:
    """Nanoseconds of processor time, and resident bytes."""
    return cpu_ns(process), resident_bytes(process)


def connections(run: Trial) -> Figures:
    count, words = run.point, [PATIENT, *run.options.settings]
    few = min(count, FEW_CONNECTIONS)
    with new_site(words) as site:
        site.connect(1, 0)
        empty_ns, empty_bytes = used_so_far(site.lab.process("node1"))
    with new_site(words, count - few) as site:
        busy, primary = site.connect(few, 0), site.lab.process("node1")
        full_ns, full_bytes = used_so_far(primary)
        if site.counter("node1", "replicas_lost") or site.counter("node2", "takeovers"):
            raise LabError("the pair was not protected throughout")
        if (found := site.counter("node2", "sessions")) != count:
            raise LabError(f"the replica has {found} sessions, and should have {count}")

        def frames() -> int:
            return int(site.lab.control("node1").read("from.count"))

        def exchange(on_each: Callable[[], None]) -> int:
            before = frames()
            while frames() - before < run.options.packets:
                on_each()
            return frames() - before

        with protected_throughout(site.lab):
            return {
                "add": (full_ns - empty_ns) / count / 1000,
                "packet, few active": cost(site.lab, ["node1"], partial(exchange, busy.check)),
                "packet, all active": cost(site.lab, ["node1"], partial(exchange, site.check)),
                "memory": (full_bytes - empty_bytes) / count,
            }


def compile_seconds(lab: Lab, rules: int) -> float:
    """The processor time of the quickest of several runs that only read the pipeline."""
    file = lab.directory / "rules.click"
    file.write_text(f'require(package "pawl"); Idle -> {firewall(rules)} -> Discard;')

    def once() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run_program(paths.pawl(), "--check", file)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return min(once() for _ in range(STARTS))


def start_firewall(lab: Lab, run: Trial, rules: int) -> tuple[Site, Process]:
    site = Site(lab, words=run.options.settings)
    site.start_plain([firewall(rules)])
    return site, lab.process("node1")


def rules(run: Trial) -> Figures:
    count = run.point // GROUP * GROUP
    with runner.new_lab() as lab:
        empty_bytes = resident_bytes(start_firewall(lab, run, GROUP)[1])
        seconds = compile_seconds(lab, count) - compile_seconds(lab, GROUP)
    with runner.new_lab() as lab:
        site, node = start_firewall(lab, run, count)
        grown = resident_bytes(node) - empty_bytes

        def cost_of(active: int) -> float:
            traffic = Traffic(max(run.options.packets, active), flows=active)
            spent = cost(lab, ["node1"], partial(site.send, traffic))
            lines = lab.control("node1").read("box0.rules").splitlines()
            if (used := sum(not line.startswith("0 ") for line in lines)) != active:
                raise LabError(f"{used} rules have decided packets, and not {active}")
            return spent

        return {
            "add": seconds * 1e6 / (count - GROUP),
            "packet, few active": cost_of(min(count // GROUP, FEW_RULES)),
            "packet, all active": cost_of(count // GROUP),
            "memory": grown / (count - GROUP),
        }


def cases_of(
    name: str, trial: Callable[[Trial], Figures], options: argparse.Namespace
) -> list[Case]:
    usual = getattr(options, name)
    targets = [Target(one.name, at_most=MOST_GROWTH, of="first point") for one in MEASURES]
    points = [usual, usual * options.factor]
    if name == "connections" and points[1] > MOST_IDLE:
        raise LabError(f"--connections times --factor is at most {MOST_IDLE}")
    if name == "rules" and usual < 2 * GROUP:
        raise LabError(f"--rules is at least {2 * GROUP}")
    return [Case(name, trial, MEASURES, parameter="number", points=points, targets=targets)]


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(trials=3)
    runner.add_number(parser, "--flows", 100_000, "the usual number in a NAT")
    runner.add_number(parser, "--connections", 10_000, "the usual number of a proxy's clients")
    runner.add_number(parser, "--rules", 1000, "the usual number in a firewall")
    runner.add_number(parser, "--factor", 10, "the larger number, as a multiple of the usual")
    runner.add_number(parser, "--packets", 100_000, "the fewest that a time is taken over")


EXPERIMENT = Experiment(
    "scale",
    __doc__,
    {
        trial.__name__: partial(cases_of, trial.__name__, trial)
        for trial in (flows, connections, rules)
    },
    add_options,
    quick={"flows": 2000, "connections": 150, "rules": 200, "packets": 2000},
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
