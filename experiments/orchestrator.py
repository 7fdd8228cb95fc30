"""How long ONOS takes to recover Ch-Rec from a power-off, and the longest stall that it causes."""

import resource
import time
from collections import defaultdict

import _report as report
from pawl_lab import LabError
from pawl_lab.orchestrated import Site
from pawl_lab.scenarios import chain
from pawl_lab.settings import Settings
from pawl_lab.traffic import ENDLESS, Traffic

POSITIONS = {"firewall": 0, "monitor": 1, "nat": 2}
PHASES = ("detection", "initialization", "state", "rerouting")
TARGETS_MS = {"recovery": 100, "stall": 1000}
BUSY_PORT, IDLE_PORT = 9000, 9001
# Long enough for a stall of several retransmission timeouts to show.
WATCH_SECONDS = 2


def watch(traffic: Traffic) -> float:
    """The longest stall in milliseconds, counting any that is still going on at the end."""
    time.sleep(WATCH_SECONDS)
    traffic.wait_progress()
    return traffic.take_longest_stall() * 1000


def trial(site: Site, traffic: Traffic, position: int) -> dict[str, float]:
    site.wait_hosts()
    site.wait_running()
    watch(traffic)  # The last trial's wake is not what is measured.
    calm = watch(traffic)
    victim, known = site.ring()[position], site.events()[-1]["number"]
    site.lab.unplug(site.lab.node(victim))
    # Until the recovery should be over, ONOS is asked nothing and the victim's processes stay.
    # Ending them takes processor time from the survivors, as a real power-off would not.
    stall = watch(traffic)
    site.lab.kill(victim)
    site.wait_running(without=(victim,))
    events = site.events(after=known)
    ours = [one for one in events if any(move.get("from") == victim for move in one["moves"])]
    if not ours or ours[0]["lost"]:
        raise LabError(f"no recovery from the loss of {victim}: {events}")
    site.lab.start(victim)
    times = {phase: float(ours[0]["milliseconds"][phase]) for phase in PHASES}
    recovery = sum(times[phase] for phase in PHASES[1:])
    return times | {"recovery": recovery, "stall": stall, "no_fault": calm}


def open_idle(traffic: Traffic, server: str, count: int) -> None:
    traffic.send(100)
    while (left := count - len(traffic.clients.ends)) > 0:
        traffic.connect((server, IDLE_PORT), min(left, 100))
        traffic.wait_delivered()


def print_results(samples: dict[str, dict[str, list[float]]]) -> None:
    columns = [*PHASES, "recovery", "stall", "no_fault"]
    rows = [["ms", *(column.replace("_", " ") for column in columns)]]
    rows += [[name, *(report.spread(of[c], 0) for c in columns)] for name, of in samples.items()]
    report.print_table(rows)
    print("\nA recovery runs from detection to rerouting: initialization + state + rerouting.")
    for name, target in TARGETS_MS.items():
        values = [value for figures in samples.values() for value in figures[name]]
        met = sum(value < target for value in values)
        verdict = report.verdict(met == len(values))
        print(f"A {name} took under {target} ms in {met} of {len(values)} trials: {verdict}")


def main() -> None:
    parser = report.parser("orchestrator", __doc__, list(POSITIONS))
    parser.add_argument("--flows", type=report.positive, default=1000, help="default: 1000")
    parser.add_argument(
        "--busy", type=report.positive, default=20, help="how many of them send; default: 20"
    )
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    samples: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in options.cases}
    with report.new_lab() as lab:
        site = chain.up(lab, Settings.parse(options.settings))
        ends, server = (lab.host("client"), lab.host("server")), lab.address("server")
        with Traffic(*ends, BUSY_PORT, 2048) as busy, Traffic(*ends, IDLE_PORT) as idle:
            open_idle(idle, server, options.flows - options.busy)
            busy.pause = 0.02
            busy.send(ENDLESS)
            busy.connect((server, BUSY_PORT), min(options.busy, options.flows))
            for number in range(1, options.trials + 1):
                for name, figures in samples.items():
                    result = trial(site, busy, POSITIONS[name])
                    for figure, value in result.items():
                        figures[figure].append(value)
                    print(
                        f"trial {number}, {name}: recovered in {result['recovery']:.0f} ms,"
                        f" longest stall {result['stall']:.0f} ms",
                        flush=True,
                    )
            print(f"{busy.finish() + idle.finish()} connections survived, with every byte right.")

    print_results(samples)
    results = {
        name: {"unit": "ms", "targets": TARGETS_MS}
        | {figure: report.summarise(values) for figure, values in figures.items()}
        for name, figures in samples.items()
    }
    report.save(options, results)


if __name__ == "__main__":
    report.launch(main)
