"""One soak: faults strike under traffic until the time is up, or a check fails."""

import json
import shutil
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from .. import LabError
from ..lab import Lab
from ..settings import Settings
from . import faults
from .faults import Fault
from .memory import Footprint
from .sites import SITES, Site
from .workload import Workload


class Soak:
    def __init__(self, site: Site, workload: Workload, seconds: float) -> None:
        self._site, self._workload, self._seconds = site, workload, seconds
        self._began = time.monotonic()
        self._struck: Counter[str] = Counter()
        self._footprints = [
            Footprint(name, site.lab.process(name).pid, seconds) for name in site.survivors()
        ]

    def run(self, seed: int) -> None:
        schedule = faults.schedule(self._site, len(self._wait_protected()), seed)
        self._sample()
        for fault in schedule:
            self._strike(fault)
            self._sample()
            if self._elapsed() >= self._seconds:
                break
        self._workload.finish()
        self._site.wait_drained()
        self._site.check_copies()
        for footprint in self._footprints:
            footprint.check()

    def summary(self) -> str:
        load = self._workload
        kinds = ", ".join(f"{kind} {count}" for kind, count in sorted(self._struck.items()))
        flows = f" and {load.flows:,} UDP flows" if load.flows else ""
        lines = [
            f"Faults:  {self._struck.total()} in {self._elapsed() / 60:.1f} minutes ({kinds})",
            f"Traffic: {load.connections:,} connections{flows}, {load.bytes / 2**20:,.0f} MiB",
            *(f"Memory:  {footprint}" for footprint in self._footprints),
        ]
        return "\n".join(lines)

    def _strike(self, fault: Fault) -> None:
        site, workload = self._site, self._workload
        with workload.opening_flows():
            node = self._choose_victim(fault)
            self._say(f"{node} ({site.name_of(fault.place)}): {fault}")
            with faults.in_force(fault, site, node):
                until = time.monotonic() + fault.seconds
                workload.wait_offered()
                time.sleep(max(until - time.monotonic(), 0))
                if fault.is_lasting:
                    site.replace(node)
                    workload.wait_served()
            self._wait_protected()
            workload.wait_served()
        workload.use_idle_connections()
        site.check_copies()
        self._struck[fault.kind] += 1

    def _choose_victim(self, fault: Fault) -> str:
        """The node in the fault's place, which has just handled traffic in a protected group."""
        site = self._site
        node = self._wait_protected()[fault.place]
        if node == site.elder and fault.ends_the_process:
            self._say(f"{node} makes way, since it must last")
            site.hand_over(node)
            return self._choose_victim(fault)
        mark = site.read(node, site.traffic_counter)
        self._workload.wait(
            f"traffic on {node}", lambda: site.read(node, site.traffic_counter) > mark
        )
        is_unchanged = site.members()[fault.place : fault.place + 1] == [node]
        return node if is_unchanged else self._choose_victim(fault)

    def _wait_protected(self) -> list[str]:
        members: list[str] = []

        def protected() -> list[str]:
            members[:] = self._site.members()
            return members

        self._workload.wait("protection, with every node running", protected)
        return members

    def _sample(self) -> None:
        for footprint in self._footprints:
            footprint.sample()

    def _elapsed(self) -> float:
        return time.monotonic() - self._began

    def _say(self, text: str) -> None:
        minutes, seconds = divmod(self._elapsed(), 60)
        line = f"{minutes:3.0f}:{seconds:04.1f} {self._footprints[0].kib[-1]:7,} KiB  {text}"
        print(line, flush=True)
        # A node's log has no times, so this shows which fault its next lines answer.
        for name in ("soak", *self._site.lab.nodes()):
            with self._site.lab.log(name).open("a") as log:
                print(f"[soak] {line}", file=log)


def keep_logs(lab: Lab) -> Path:
    kept = Path(tempfile.mkdtemp(prefix="pawl-soak-"))
    for log in lab.directory.glob("*.log"):
        shutil.copy(log, kept)
    for node in lab.nodes():
        if not lab.plan.hosts[node].is_paused:
            with suppress(LabError):
                (kept / f"{node}.json").write_text(json.dumps(lab.control(node).status(), indent=2))
    return kept


def run(
    lab_name: str, target: str, seconds: float, seed: int, patience: float, settings: Settings
) -> int:
    print(f"Soaking the {target} for {seconds / 60:g} minutes, with --seed {seed}", flush=True)
    with Lab(lab_name) as lab:
        site = SITES[target](lab, settings)
        try:
            with Workload(lab, site.service, site.has_udp, seed, patience) as workload:
                soak = Soak(site, workload, seconds)
                soak.run(seed)
        except (LabError, OSError) as error:
            print(f"FAILED with --seed {seed}: {error}\nThe logs are in {keep_logs(lab)}")
            return 1
        print(soak.summary())
        print(
            f"PASSED with --seed {seed}: no connection lost, no wrong byte, every fault hit live"
            " traffic, protection came back after each, and memory is flat"
        )
        return 0
