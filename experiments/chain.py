"""What each node of a chain spends on a packet, against the same middleboxes unreplicated."""

import argparse
import functools
import shutil
import statistics
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import _chain_recovery as recovery
import _meters as meters
import _report as report
import _runner as runner
from _chain_site import FIREWALL, MONITOR, NAT, Site, Traffic, replicated_pipeline
from _runner import Case, Experiment, Figures, Measure, Sweep, Target, Trial
from pawl_lab import paths

MAX_GROWTH = 0.07
WARM_UP = Traffic(4096)
CALLGRIND_PACKETS = 20_000
NODES = [f"node{number}" for number in range(1, 9)]
UNITS = ("ns", "instructions")
SYSTEMS = ("replicated", "plain")


@dataclass(frozen=True)
class Chain:
    boxes: list[str]
    target: float | None = None
    replies: int = 0  # For each forward packet.


CHAINS = {
    "nat": Chain([NAT], 0.92),
    "monitor": Chain([MONITOR], 0.85),
    "nat-replies": Chain([NAT], replies=9),
    "monitor-replies": Chain([MONITOR], replies=9),
    "ch-2": Chain([MONITOR] * 2),
    "ch-5": Chain([MONITOR] * 5),
    "ch-gen": Chain(["FTCGen(STATE_SIZE 128)"] * 2),
    "ch-rec": Chain([FIREWALL, MONITOR, NAT]),
}
# With a machine for each node, the busiest would set the chain's pace.
MEASURES = [
    Measure("rate", "thousands a CPU-second of the busiest node", 0),
    Measure("ns", "a packet", 0, is_detail=True),
    Measure("instructions", "a packet", 0, lower_is_better=True),
    *(Measure(f"{unit} {node}", "a packet", is_detail=True) for unit in UNITS for node in NODES),
]


def trial(name: str, callgrind: bool, run: Trial) -> Figures:
    chain, options = CHAINS[name], run.options
    with runner.new_lab() as lab, ExitStack() as stack:
        chosen: dict[str, meters.Meter] = {"ns": meters.cpu_meter}
        wrapper: list[str] = []
        packets = options.packets
        if callgrind:
            tool = meters.Callgrind(lab.directory)
            chosen, wrapper = {"instructions": tool.count}, tool.wrapper
            packets = min(packets, CALLGRIND_PACKETS)
        elif options.instructions == "perf":
            chosen["instructions"] = meters.perf_count

        site = Site(lab, [*wrapper, str(paths.pawl())], options.settings)
        if run.system == "plain":
            site.start_plain(chain.boxes)
        else:
            site.start_replicated(replicated_pipeline(chain.boxes))
        warm_up = replace(WARM_UP, replies=chain.replies, size=options.size, window=options.window)
        site.send(warm_up)
        readers = {
            f"{unit} {node}": stack.enter_context(meter(lab.process(node)))
            for unit, meter in chosen.items()
            for node in site.pids
        }
        before = {key: read() for key, read in readers.items()}
        delivered = site.send(replace(warm_up, requests=max(packets // (1 + chain.replies), 1)))
        costs = {key: (read() - before[key]) / delivered for key, read in readers.items()}
        site.expect_protection(delivered)
        if callgrind:
            profiles = options.output.with_suffix(".profiles")
            for node in site.pids:
                tool.save_profile(lab.process(node), profiles / f"{name}-{run.system}-{node}")
    costs |= {unit: max(costs[f"{unit} {node}"] for node in site.pids) for unit in chosen}
    return costs if callgrind else costs | {"rate": 1e6 / costs["ns"]}


def cases(name: str, options: argparse.Namespace) -> list[Case]:
    options.instructions = options.instructions or instruction_counter(options)
    least = CHAINS[name].target
    timed = Case(
        name,
        functools.partial(trial, name, False),
        MEASURES,
        SYSTEMS,
        baseline="plain",
        targets=[Target("rate", at_least=least, of="baseline")] if least else [],
    )
    if options.instructions != "callgrind":
        return [timed]
    counted = functools.partial(trial, name, True)
    return [timed, replace(timed, name=f"{name} in callgrind", trial=counted, trials=1)]


def summarise(sweeps: list[Sweep], system: str) -> dict[str, Any]:
    found = {
        measure: values
        for sweep in sweeps
        for measure, values in sweep.samples.get((system, ""), {}).items()
    }
    return {
        unit: {
            "busiest": report.summarise(found[unit]),
            "nodes": [statistics.median(v) for n in NODES if (v := found.get(f"{unit} {n}"))],
        }
        for unit in UNITS
        if unit in found
    }


def busiest(result: dict[str, Any], system: str, unit: str) -> float:
    return float(result[system][unit]["busiest"]["median"])


def print_nodes(results: dict[str, Any], unit: str) -> None:
    rows = [[f"{unit} a packet", *(f"{system} nodes" for system in SYSTEMS)]]
    for name, result in results.items():
        if unit in result["ratio"]:
            costs = [result[system][unit]["nodes"] for system in SYSTEMS]
            rows.append([name, *(" ".join(f"{cost:.0f}" for cost in one) for one in costs)])
    if len(rows) > 1:
        report.print_table(rows)
    if (growth := results.get("ch-5", {}).get("growth", {}).get(unit)) is not None:
        verdict = f" (at most {MAX_GROWTH:.0%}, {report.verdict(growth <= MAX_GROWTH)})"
        print(f"The busiest node from ch-2 to ch-5: {growth:+.1%}{verdict * (unit == 'ns')}")


def conclude(sweeps: dict[str, Sweep], _: argparse.Namespace) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name in filter(CHAINS.__contains__, sweeps):
        own = [sweep for label, sweep in sweeps.items() if label.split()[0] == name]
        result = results[name] = {system: summarise(own, system) for system in SYSTEMS}
        result["ratio"] = {
            unit: busiest(result, "plain", unit) / busiest(result, "replicated", unit)
            for unit in result["plain"]
            if unit in result["replicated"]
        }
    if (short := results.get("ch-2")) and (long := results.get("ch-5")):
        long["growth"] = {
            unit: busiest(long, "replicated", unit) / busiest(short, "replicated", unit) - 1
            for unit in long["ratio"]
            if unit in short["ratio"]
        }
    for unit in UNITS:
        print_nodes(results, unit)
    if "recovery" in sweeps:
        results["recovery"] = recovery.conclude(sweeps["recovery"])
    return results


def instruction_counter(options: argparse.Namespace) -> str:
    if options.hosts:
        return "none"
    if meters.machine_counts_instructions():
        return "perf"
    if not shutil.which("valgrind"):
        print("This machine does not count instructions. Install valgrind to have them counted.")
        return "none"
    print("This machine does not count instructions, so one more trial runs under callgrind.")
    return "callgrind"


def add_options(parser: argparse.ArgumentParser) -> None:
    runner.add_number(parser, "--packets", 500_000, "in each trial")
    runner.add_number(parser, "--size", 256, "of a frame")
    runner.add_number(parser, "--window", 256, "the most packets in flight")
    runner.add_number(parser, "--flows", [1000, 10_000, 100_000, 1_000_000], "for recovery")
    parser.add_argument(
        "--instructions",
        choices=("perf", "callgrind", "none"),
        help="what counts those in user space; default: the first that works",
    )


EXPERIMENT = Experiment(
    "chain",
    __doc__,
    {name: functools.partial(cases, name) for name in CHAINS} | {"recovery": recovery.cases},
    add_options,
    quick={"packets": 2000, "flows": [1000], "instructions": "none"},
    packages=["ethtool", "valgrind"],
    conclude=conclude,
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
