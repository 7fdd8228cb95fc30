"""The time to replace each node of Ch-Rec."""

import argparse
import time

import _runner as runner
from _chain_site import FIREWALL, MONITOR, NAT, Site, Traffic, replicated_pipeline
from _runner import Case, Figures, Measure, Trial
from pawl_lab import LabError, chain
from pawl_lab.lab import Lab

BOXES = {"Firewall": FIREWALL, "Monitor": MONITOR, "SimpleNAT": NAT}
PIPELINE = replicated_pipeline(list(BOXES.values()))


def state(lab: Lab) -> dict[str, int]:
    _, monitor, nat = map(lab.control, lab.plan.ring[: len(BOXES)])
    return {"packets": int(monitor.read("box1.count")), "flows": int(nat.read("box2/rw.size"))}


def trial(run: Trial) -> Figures:
    flows = run.options.flows
    with runner.new_lab() as lab:
        site = Site(lab, words=run.options.settings)
        site.start_replicated(PIPELINE)
        spare = site.wire_node(PIPELINE)
        site.send(Traffic(flows, flows=flows, window=run.options.window))
        lab.kill(lab.plan.ring[list(BOXES).index(run.point)])
        began = time.perf_counter()
        site.power_on(spare)
        initialization = time.perf_counter() - began
        recovery = chain.recover(lab)
        if (found := state(lab))["flows"] != flows or found["packets"] < flows:
            raise LabError(f"the recovery kept {found}, of {flows} flows of one packet")
        site.send(Traffic(min(flows, 1000), replies=1, flows=flows))
    return {
        "initialization": initialization * 1e3,
        "state recovery": recovery.total_ms,
        "fetched": sum(transfer["bytes"] for transfer in recovery.transfers) / 1e3,
    }


def cases(_: argparse.Namespace) -> list[Case]:
    measures = [
        Measure("initialization", "ms", 1, lower_is_better=True),
        Measure("state recovery", "ms", 1, lower_is_better=True),
        Measure("fetched", "kB", 1, lower_is_better=True),
    ]
    return [Case("recovery", trial, measures, ["FTC"], "failed middlebox", list(BOXES))]
