"""The time to replace a NAT's node, and the size of its state, against the number of flows."""

import argparse
from typing import Any

import _report as report
import _runner as runner
from _chain_site import NAT, Site, Traffic, replicated_pipeline
from _meters import resident_bytes
from _runner import Case, Figures, Measure, Sweep, Target, Trial
from pawl_lab import LabError, chain

TARGET_BYTES = 200
PIPELINE = replicated_pipeline([NAT])


def expect_flows(site: Site, flows: int) -> None:
    for node in site.lab.plan.ring:
        if (found := int(site.lab.control(node).read("box0/rw.size"))) != flows:
            raise LabError(f"{node} has {found} flows, and should have {flows}")


def trial(run: Trial) -> Figures:
    flows: int = run.point
    options = run.options
    with runner.new_lab() as lab:
        site = Site(lab, words=options.settings)
        site.start_replicated(PIPELINE)
        spare = site.add_node(PIPELINE)
        # So that packet buffers are not mistaken for flows.
        site.send(Traffic(10_000, flows=1, window=options.window))
        empty = {node: resident_bytes(lab.process(node)) for node in site.pids}

        def growth(node: str) -> float:
            return (resident_bytes(lab.process(node)) - empty[node]) / flows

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
    return {
        "ms": recovery.total_ms,
        "time": recovery.total_ms * 1e6 / flows,
        "resident_bytes": resident,
        "sent_bytes": sent,
    }


def cases(options: argparse.Namespace) -> list[Case]:
    measures = [
        Measure("ms", "", 1, lower_is_better=True),
        Measure("time", "ns a flow", 0, lower_is_better=True),
        Measure("sent_bytes", "a flow", 0, lower_is_better=True),
        Measure("resident_bytes", "a flow", 0, lower_is_better=True),
    ]
    # With few flows, a page more or less would decide it.
    judged = [flows for flows in options.flows if flows >= 1_000_000]
    targets = [Target("resident_bytes", at_most=TARGET_BYTES, points=judged)] if judged else []
    return [
        Case(
            "recovery",
            trial,
            measures,
            parameter="NAT flows",
            points=options.flows,
            targets=targets,
        )
    ]


def conclude(sweep: Sweep) -> dict[str, Any]:
    return {
        str(flows): {name: report.summarise(values) for name, values in figures.items()}
        for (_, flows), figures in sweep.samples.items()
    }
