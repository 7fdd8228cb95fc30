"""HA/TCP's network functions against their targets."""

import importlib
from pathlib import Path

import _proxy_site as proxy
import _runner as runner
from _functions import Cases


def find_cases() -> Cases:
    """Each _function_*.py beside this file has a dictionary CASES."""
    cases: Cases = {}
    for file in sorted(Path(__file__).parent.glob("_function_*.py")):
        cases |= importlib.import_module(file.stem).CASES
    return cases


EXPERIMENT = runner.Experiment(
    "functions",
    __doc__,
    find_cases(),
    runner.add_seconds,
    quick={"seconds": 1},
    packages=[
        *proxy.PACKAGES,
        *("dante-server", "microsocks", "proxychains4"),
        *("ethtool", "openvswitch-switch"),
    ],
)

if __name__ == "__main__":
    runner.launch(EXPERIMENT)
