"""The longest stall that any of many busy connections sees when a node is powered off."""

import argparse
import time
from dataclasses import dataclass

import _report as report
from pawl_lab import LabError, pair
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic

TARGET_MS = 300
PORT = 9000
# Long enough for a stall of several retransmission timeouts to show.
WATCH_SECONDS = 1.5


@dataclass(frozen=True)
class Case:
    victim: str
    write_size: int
    pause: float = 0


CASES = {
    "primary": Case("primary", 2048, pause=0.02),
    "replica": Case("replica", 2048, pause=0.02),
    # Every sender writes as fast as it can, so the machine has no idle time and queues stand.
    "primary-saturated": Case("primary", 16384),
    "replica-saturated": Case("replica", 16384),
}


def watch(traffic: Traffic) -> float:
    """The longest stall in milliseconds, counting any that is still going on at the end."""
    time.sleep(WATCH_SECONDS)
    traffic.wait_progress()
    return traffic.take_longest_stall() * 1000


def trial(case: Case, options: argparse.Namespace) -> tuple[float, float]:
    """The longest stall with no fault, and then across the power-off."""
    settings = Settings.parse([*options.settings, f"BACKEND={pair.SERVER}:{PORT}"])
    with report.new_lab() as lab:
        server = pair.add_endpoints(lab, settings)
        pair.add_nodes(lab, settings, "hatcp/proxy.click")
        with Traffic(lab.host("client"), server, PORT, case.write_size) as traffic:
            traffic.pause = case.pause
            traffic.send(ENDLESS)
            traffic.connect((pair.VIP, 80), options.connections)
            watch(traffic)  # Slow start is not what is measured.
            calm = watch(traffic)
            if not pair.is_protected(lab, "node1"):
                raise LabError(f"not protected under load:\n{lab.log('node1').read_text()}")
            lab.kill(case.victim)
            stall = watch(traffic)
            traffic.finish()
    return calm, stall


def main() -> None:
    parser = report.parser("failover", __doc__, list(CASES))
    parser.add_argument("--connections", type=report.positive, default=100, help="default: 100")
    options = parser.parse_args()

    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in options.cases}
    for number in range(1, options.trials + 1):
        for name, trials in samples.items():
            calm, stall = trial(CASES[name], options)
            trials.append((calm, stall))
            print(f"trial {number}, {name}: {stall:.0f} ms ({calm:.0f} ms with no fault)")

    rows = [["case", "longest stall, ms", "with no fault, ms", "target"]]
    results = {}
    for name, trials in samples.items():
        calms, stalls = map(list, zip(*trials, strict=True))
        verdict = f"under {TARGET_MS}, {'met' if max(stalls) < TARGET_MS else 'MISSED'}"
        rows.append([name, report.spread(stalls, 0), report.spread(calms, 0), verdict])
        results[name] = {
            "unit": "ms",
            "target": TARGET_MS,
            "stall": report.summarise(stalls),
            "no_fault": report.summarise(calms),
        }
    report.print_table(rows)
    report.save(options, results)


if __name__ == "__main__":
    report.launch(main)
