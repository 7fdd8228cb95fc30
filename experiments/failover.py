"""The longest stall that any of many busy connections sees when a node is powered off."""

import argparse
import time

import _report as report
from pawl_lab import LabError, pair
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic

TARGET_MS = 300
PORT = 9000
# Long enough for a stall of several retransmission timeouts to show.
WATCH_SECONDS = 1.5


def watch(traffic: Traffic) -> float:
    """The longest stall in milliseconds, counting any that is still going on at the end."""
    time.sleep(WATCH_SECONDS)
    traffic.wait_progress()
    return traffic.take_longest_stall() * 1000


def trial(victim: str, options: argparse.Namespace) -> tuple[float, float]:
    """The longest stall with no fault, and then across the power-off."""
    settings = Settings.parse([*options.settings, f"BACKEND={pair.SERVER}:{PORT}"])
    with report.new_lab() as lab:
        server = pair.add_endpoints(lab, settings)
        pair.add_nodes(lab, settings, "hatcp/proxy.click")
        with Traffic(lab.host("client"), server, PORT, options.write_size) as traffic:
            traffic.pause = (options.pause or 0) / 1000
            traffic.send(ENDLESS)
            traffic.connect((pair.VIP, 80), options.connections)
            watch(traffic)  # Slow start is not what is measured.
            calm = watch(traffic)
            if not pair.is_protected(lab, "node1"):
                raise LabError(f"not protected under load:\n{lab.log('node1').read_text()}")
            lab.kill(victim)
            stall = watch(traffic)
            traffic.finish()
    return calm, stall


def main() -> None:
    parser = report.parser("failover", __doc__, ["primary", "replica"])
    for name, default in (("--connections", 100), ("--write-size", 16384)):
        parser.add_argument(name, type=report.positive, default=default, help=f"default: {default}")
    parser.add_argument(
        "--pause", type=report.positive, metavar="MS", help="wait this long after each write"
    )
    options = parser.parse_args()

    samples: dict[str, list[tuple[float, float]]] = {victim: [] for victim in options.cases}
    for number in range(1, options.trials + 1):
        for victim, trials in samples.items():
            calm, stall = trial(victim, options)
            trials.append((calm, stall))
            print(f"trial {number}, {victim} off: {stall:.0f} ms ({calm:.0f} ms with no fault)")

    rows = [["powered off", "longest stall, ms", "with no fault, ms", "target"]]
    results = {}
    for victim, trials in samples.items():
        calms, stalls = map(list, zip(*trials, strict=True))
        verdict = f"under {TARGET_MS}, {'met' if max(stalls) < TARGET_MS else 'MISSED'}"
        rows.append([victim, report.spread(stalls, 0), report.spread(calms, 0), verdict])
        results[victim] = {
            "unit": "ms",
            "target": TARGET_MS,
            "stall": report.summarise(stalls),
            "no_fault": report.summarise(calms),
        }
    report.print_table(rows)
    report.save(options, results)


if __name__ == "__main__":
    report.launch(main)
