"""What the benchmarks share: options, statistics and saved results."""

import argparse
import json
import os
import platform
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from pawl_lab import LabError, paths
from pawl_lab.lab import Lab, default_name
from pawl_lab.signals import exit_on_signals


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def parser(name: str, description: str | None, cases: Sequence[str]) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    options.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options.add_argument("--trials", type=positive, default=5, help="default: %(default)s")
    options.add_argument(
        "--output",
        type=Path,
        default=paths.build() / f"bench-{name}.json",
        help="where the results go; default: %(default)s",
    )
    options.add_argument(
        "--set",
        dest="settings",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a setting for Pawl's nodes, as for pawl-lab up",
    )
    return options


def new_lab() -> Lab:
    return Lab(f"{default_name()}-bench{os.getpid()}")


def summarise(samples: list[float]) -> dict[str, Any]:
    median = statistics.median(samples)
    return {"median": median, "min": min(samples), "max": max(samples), "samples": samples}


def spread(samples: list[float], digits: int) -> str:
    """The median, and in brackets the range."""
    low, median, high = min(samples), statistics.median(samples), max(samples)
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def save(options: argparse.Namespace, cases: dict[str, Any]) -> None:
    machine = {"kernel": platform.release(), "cores": len(os.sched_getaffinity(0))}
    chosen = {name: value for name, value in vars(options).items() if name != "output"}
    results = {"machine": machine, "options": chosen, "cases": cases}
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(json.dumps(results, indent=2) + "\n")
    print(f"\nSaved in {options.output}")


def launch(main: Callable[[], None]) -> NoReturn:
    exit_on_signals()
    try:
        main()
    except (LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    sys.exit(0)
