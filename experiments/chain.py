"""What each node of a chain spends on a packet, against the same middleboxes unreplicated."""

import argparse
import shutil
import statistics
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import _chain_recovery as recovery
import _meters as meters
import _report as report
from _chain_site import NAT, Site, Traffic, replicated_pipeline
from pawl_lab import LabError, paths
from pawl_lab.lab import Lab

MONITOR = "FTCMonitor"
FIREWALL = "FTCFirewall(allow src net 100.64.0.0/10, deny all)"
MAX_GROWTH = 0.07
WARM_UP = Traffic(4096)
CALLGRIND_PACKETS = 20_000

# For each unit, and then for each node in the chain's order: the cost of one delivered packet.
Costs = dict[str, list[float]]


@dataclass(frozen=True)
class Case:
    boxes: list[str]
    target: float | None = None
    replies: int = 0  # For each forward packet.


CASES = {
    "nat": Case([NAT], 0.92),
    "monitor": Case([MONITOR], 0.85),
    "nat-replies": Case([NAT], replies=9),
    "monitor-replies": Case([MONITOR], replies=9),
    "ch-2": Case([MONITOR] * 2),
    "ch-5": Case([MONITOR] * 5),
    "ch-gen": Case(["FTCGen(STATE_SIZE 128)"] * 2),
    "ch-rec": Case([FIREWALL, MONITOR, NAT]),
}
SYSTEMS = ("replicated", "plain")


def expect_protection(lab: Lab, packets: int) -> None:
    for node in lab.plan.ring:
        status = lab.control(node).status()
        counters, is_head = status["counters"], status["role"] == "primary"
        has_worked = counters["transactions"] >= packets if is_head else counters["logs_replicated"]
        if not has_worked or not status["protected"]:
            raise LabError(f"{node} did not protect the traffic: {status}")


def trial(name: str, system: str, options: argparse.Namespace, callgrind: bool) -> Costs:
    case = CASES[name]
    with report.new_lab() as lab, ExitStack() as stack:
        chosen: dict[str, meters.Meter] = {"ns": meters.cpu_ns}
        wrapper: list[str] = []
        packets = options.packets
        if callgrind:
            tool = meters.Callgrind(lab.directory)
            chosen, wrapper = {"instructions": tool.count}, tool.wrapper
            packets = min(packets, CALLGRIND_PACKETS)
        elif options.instructions == "perf":
            chosen["instructions"] = meters.perf_count

        site = Site(lab, [*wrapper, str(paths.pawl())], options.settings)
        if system == "plain":
            site.start_plain(case.boxes)
        else:
            site.start_replicated(replicated_pipeline(case.boxes))
        warm_up = replace(WARM_UP, replies=case.replies, size=options.size, window=options.window)
        site.send(warm_up)
        readers = {
            unit: [stack.enter_context(meter(pid)) for pid in site.pids.values()]
            for unit, meter in chosen.items()
        }
        before = {read: read() for nodes in readers.values() for read in nodes}
        delivered = site.send(replace(warm_up, requests=max(packets // (1 + case.replies), 1)))
        costs = {
            unit: [(read() - before[read]) / delivered for read in nodes]
            for unit, nodes in readers.items()
        }
        expect_protection(lab, delivered)
        if callgrind:
            profiles = options.output.with_suffix(".profiles")
            for node, pid in site.pids.items():
                tool.save_profile(pid, profiles / f"{name}-{system}-{node}")
        return costs


def measure(names: list[str], options: argparse.Namespace) -> dict[str, dict[str, list[Costs]]]:
    """Each trial gets a new lab, and the two systems take turns to go first."""
    samples: dict[str, dict[str, list[Costs]]] = {n: {s: [] for s in SYSTEMS} for n in names}
    rounds = [False] * options.trials + [True] * (options.instructions == "callgrind")
    for number, callgrind in enumerate(rounds, 1):
        for name, results in samples.items():
            for system in SYSTEMS[:: 1 if number % 2 else -1]:
                results[system].append(trial(name, system, options, callgrind))
                for unit, nodes in results[system][-1].items():
                    print(f"trial {number}, {name}, {system}: {listed(nodes)} {unit}")
    return samples


def summarise(trials: list[Costs]) -> dict[str, Any]:
    """With a machine for each node, the busiest would set the chain's pace."""
    summary = {}
    for unit in dict.fromkeys(unit for costs in trials for unit in costs):
        runs = [costs[unit] for costs in trials if unit in costs]
        nodes = list(map(statistics.median, zip(*runs, strict=True)))
        summary[unit] = {"busiest": report.summarise(list(map(max, runs))), "nodes": nodes}
    return summary


def busiest(result: dict[str, Any], system: str, unit: str) -> float:
    return float(result[system][unit]["busiest"]["median"])


def listed(nodes: list[float]) -> str:
    return " ".join(f"{cost:.0f}" for cost in nodes)


def print_costs(results: dict[str, Any], unit: str) -> None:
    rows = [[f"{unit} a packet", *SYSTEMS, "ratio", "target", *(f"{s} nodes" for s in SYSTEMS)]]
    for name, result in results.items():
        ratio, target = result["ratio"][unit], CASES[name].target if unit == "ns" else None
        verdict = f"{target}x, {report.verdict(ratio >= target)}" if target else ""
        spreads = [report.spread(result[s][unit]["busiest"]["samples"], 0) for s in SYSTEMS]
        nodes = [listed(result[s][unit]["nodes"]) for s in SYSTEMS]
        rows.append([name, *spreads, f"{ratio:.2f}x", verdict, *nodes])
    report.print_table(rows)
    if growth := results.get("ch-5", {}).get("growth"):
        verdict = f" (at most {MAX_GROWTH:.0%}, {report.verdict(growth[unit] <= MAX_GROWTH)})"
        print(f"The busiest node from ch-2 to ch-5: {growth[unit]:+.1%}{verdict * (unit == 'ns')}")


def compare(names: list[str], options: argparse.Namespace) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name, samples in measure(names, options).items():
        result = results[name] = {system: summarise(trials) for system, trials in samples.items()}
        result["ratio"] = {
            unit: busiest(result, "plain", unit) / busiest(result, "replicated", unit)
            for unit in result["plain"]
        }
    if (short := results.get("ch-2")) and (long := results.get("ch-5")):
        long["growth"] = {
            unit: busiest(long, "replicated", unit) / busiest(short, "replicated", unit) - 1
            for unit in long["ratio"]
        }
    return results


def instruction_counter() -> str:
    if meters.machine_counts_instructions():
        return "perf"
    if not shutil.which("valgrind"):
        print("This machine does not count instructions. Install valgrind to have them counted.")
        return "none"
    print("This machine does not count instructions, so one more trial runs under callgrind.")
    return "callgrind"


def parse_options() -> argparse.Namespace:
    parser = report.parser("chain", __doc__, [*CASES, "recovery"])
    for flag, default, meaning in (
        ("--packets", 500_000, "in each trial"),
        ("--size", 256, "of a frame"),
        ("--window", 256, "the most packets in flight"),
    ):
        text = f"{meaning}; default: {default}"
        parser.add_argument(flag, type=report.positive, default=default, help=text)
    parser.add_argument(
        "--flows",
        type=report.positive,
        nargs="+",
        default=[1000, 10_000, 100_000, 1_000_000],
        help="the NAT's, for recovery; default: %(default)s",
    )
    parser.add_argument(
        "--instructions",
        choices=("perf", "callgrind", "none"),
        help="what counts those in user space; default: the first that works",
    )
    options = parser.parse_args()
    options.instructions = options.instructions or instruction_counter()
    return options


def main() -> None:
    options = parse_options()
    results = compare([name for name in options.cases if name in CASES], options)
    recoveries = recovery.measure(options) if "recovery" in options.cases else {}
    for unit in dict.fromkeys(unit for result in results.values() for unit in result["ratio"]):
        print_costs(results, unit)
    if recoveries:
        recovery.print_results(recoveries)
        results["recovery"] = recoveries
    report.save(options, results)


if __name__ == "__main__":
    report.launch(main)
