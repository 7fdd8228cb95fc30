"""Runs the simulator's suites of fault schedules over many seeds, on every core."""

import os
import shlex
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

from .. import LabError, paths

SUITES = {
    "proxy": "Failover.SurvivesRandomFaultSchedules",
    "witness": "Failover.SurvivesOverlappingPartitionsWithAWitness",
    "stale": "Failover.NoStaleNodeServesWithAWitnessOrInStrictMode",
    "offload": "Failover.SurvivesFaultsWithOffloads",
    "offload-witness": "Failover.SurvivesPartitionsWithOffloads",
    "offload-stale": "Failover.NoStaleNodeServesWithOffloads",
    "cluster": "ClusterSchedules.MigrateThroughCrashesAndPauses",
    "chain": "ChainRecovery.SurvivesRandomFaultSchedules",
    "fttcp": "FttcpFailover.SurvivesRandomFaultSchedules",
    "trods": "TrodsFailover.RandomFaultsOneAtATimeBreakNoDownload",
    "trods-storm": "TrodsFailover.RandomFaultsOfAnyKindBringNoWrongByteAndNoHang",
}
# A schedule takes well under a second, so one that takes this many has hung.
HUNG = 600
REPORT_INTERVAL = 60


@dataclass(frozen=True)
class Schedule:
    """Each has a process of its own, so that a crash or a hang names its seed and ends no other."""

    suite: str
    seed: int

    def command(self) -> list[str]:
        settings = [f"PAWL_SEED={self.seed}", "PAWL_SCHEDULES=1"]
        return ["env", *settings, program(), f"--gtest_filter={SUITES[self.suite]}"]

    def passes(self) -> bool:
        try:
            done = subprocess.run(self.command(), capture_output=True, timeout=HUNG, check=False)
        except subprocess.TimeoutExpired:
            return False
        # GoogleTest also succeeds if no test has that name.
        return done.returncode == 0 and b"[  PASSED  ] 1 test." in done.stdout


def program() -> str:
    return str(paths.build() / "bin/pawl-schedules")


def outcomes(schedules: Iterator[Schedule], jobs: int) -> Iterator[tuple[Schedule, bool]]:
    running: dict[Future[bool], Schedule] = {}
    with ThreadPoolExecutor(jobs) as threads:
        while True:
            while len(running) < jobs and (schedule := next(schedules, None)):
                running[threads.submit(schedule.passes)] = schedule
            if not running:
                return
            for done in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(done), done.result()


def run(suites: list[str], seeds: range, seconds: float) -> int:
    if not os.access(program(), os.X_OK):
        raise LabError(f"there is no {program()}: in a checkout, run ./dev soak simulator")
    print(f"Simulating {len(seeds):,} seeds of each suite, from --seed {seeds[0]}", flush=True)
    began = reported = time.monotonic()

    def schedules() -> Iterator[Schedule]:
        for seed in seeds:
            yield from (Schedule(suite, seed) for suite in suites)
            if time.monotonic() > began + seconds:
                return

    ran: Counter[str] = Counter()
    failed: Counter[str] = Counter()
    for schedule, has_passed in outcomes(schedules(), len(os.sched_getaffinity(0))):
        ran[schedule.suite] += 1
        if not has_passed:
            failed[schedule.suite] += 1
            print(f"Failed: {shlex.join(schedule.command()[1:])}", flush=True)
        if time.monotonic() > reported + REPORT_INTERVAL:
            reported = time.monotonic()
            print(f"{ran.total():,} schedules so far, up to seed {schedule.seed}", flush=True)
    for suite in suites:
        print(f"{suite:16} {ran[suite]:9,} seeds, {failed[suite]:,} failed")
    print(f"{'FAILED' if failed else 'PASSED'} from --seed {seeds[0]}")
    return 1 if failed else 0
