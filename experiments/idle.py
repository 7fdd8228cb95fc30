"""What idle sessions cost the primary, in the simulator: memory, and time for each packet."""

import re

import _runner as runner
from _runner import Case, Experiment, Figures, Measure, Target, Trial
from pawl_lab import LabError, paths
from pawl_lab.host import run

ROW = r"(\d+) open, traffic on +(\d+): +(\d+) ns a packet"
LOADS = ("1,000 open", "100,000 open, 1,000 busy", "100,000 open and busy")


def trial(_: Trial) -> Figures:
    """One process has all three loads, since opening its sessions takes most of the time."""
    output = run(paths.build() / "bin/pawl-bench-idle", timeout=600)
    costs = [float(row[2]) for row in re.findall(ROW, output)]
    if len(costs) != len(LOADS) or not (size := re.search(r"connections: (\d+) bytes", output)):
        raise LabError(f"pawl-bench-idle printed no result:\n{output}")
    return {
        **dict(zip(LOADS, costs, strict=True)),
        "growth": costs[1] / costs[0],
        "growth, all busy": costs[2] / costs[0],
        "session": float(size[1]),
    }


SESSIONS = Case(
    "sessions",
    trial,
    [
        *(Measure(load, "ns a packet", 0) for load in LOADS),
        Measure("growth", "times"),
        Measure("growth, all busy", "times"),
        Measure("session", "bytes", 0),
    ],
    targets=[Target("growth", at_most=2), Target("session", at_most=2048)],
)

EXPERIMENT = Experiment("idle", __doc__, {"sessions": lambda _: [SESSIONS]})

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
