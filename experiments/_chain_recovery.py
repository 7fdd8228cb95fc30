"""The time to replace a NAT's node, and the size of its state, against the number of flows."""

import argparse
import statistics
from typing import Any

import _report as report
from _chain_site import NAT, Site, Traffic, replicated_pipeline
from _meters import resident_bytes
from pawl_lab import LabError, chain

TARGET_BYTES = 200
PIPELINE = replicated_pipeline([NAT])


def expect_flows(site: Site, flows: int) -> None:
    for node in site.lab.plan.ring:
        if (found := int(site.lab.control(node).read("box0/rw.size"))) != flows:
            raise LabError(f"{node} has {found} flows, and should have {flows}")


def trial(flows: int, options: argparse.Namespace) -> dict[str, float]:
    with report.new_lab() as lab:
        site = Site(lab, words=options.settings)
        site.start_replicated(PIPELINE)
        spare = site.add_node(PIPELINE)
        # So that packet buffers are not mistaken for flows.
        site.send(Traffic(10_000, flows=1, window=options.window))
        empty = {node: resident_bytes(pid) for node, pid in site.pids.items()}

        def growth(node: str) -> float:
            return (resident_bytes(site.pids[node]) - empty[node]) / flows

        site.send(Traffic(flows, flows=flows, window=options.window))
        expect_flows(site, flows)
        resident = max(map(growth, lab.plan.ring))
        lab.kill(lab.plan.ring[0])
        recovery = chain.recover(lab)
        expect_flows(site, flows)
        resident = max(resident, growth(spare))
        site.send(Traffic(1000, replies=1, flows=min(flows, 1000)))
        expect_flows(site, flows)
    sent = sum(transfer["bytes"] for transfer in recovery.transfers) / flows
    return {"ms": recovery.total_ms, "resident_bytes": resident, "sent_bytes": sent}


def measure(options: argparse.Namespace) -> dict[str, Any]:
    samples: dict[int, list[dict[str, float]]] = {flows: [] for flows in options.flows}
    for number in range(1, options.trials + 1):
        for flows, results in samples.items():
            results.append(trial(flows, options))
            print(f"trial {number}, recovery of {flows} flows: {results[-1]['ms']:.1f} ms")
    return {
        str(flows): {key: report.summarise([one[key] for one in results]) for key in results[0]}
        for flows, results in samples.items()
    }


def print_results(results: dict[str, Any]) -> None:
    rows = [
        ["NAT flows", "recovery, ms", "ns a flow", "bytes sent a flow", "resident bytes a flow"]
    ]
    for flows, result in results.items():
        times = result["ms"]["samples"]
        resident = result["resident_bytes"]["median"]
        # With few flows, a page more or less would decide it.
        is_judged = int(flows) >= 1_000_000
        verdict = f" ({TARGET_BYTES}, {report.verdict(resident <= TARGET_BYTES)})"
        rows.append(
            [
                flows,
                report.spread(times, 1),
                f"{statistics.median(times) * 1e6 / int(flows):.0f}",
                f"{result['sent_bytes']['median']:.0f}",
                f"{resident:.0f}{verdict * is_judged}",
            ]
        )
    report.print_table(rows)
