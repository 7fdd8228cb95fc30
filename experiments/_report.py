"""Figures as text, and the file of results."""

import argparse
import json
import os
import shlex
import statistics
import sys
from pathlib import Path
from typing import Any

from pawl_lab import LabError, machine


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


def check_output(path: Path) -> None:
    """Fails before the trials have taken their time, if their results could not be saved."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise LabError(f"cannot write the file {path}: choose another with --output")


def write(options: argparse.Namespace, cases: dict[str, Any], **more: Any) -> None:
    chosen = {name: value for name, value in vars(options).items() if name != "output"}
    command = shlex.join(["./dev", "bench", Path(sys.argv[0]).stem, *sys.argv[1:]])
    results = {"machine": machine.describe(), "command": command, "options": chosen, "cases": cases}
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_text(json.dumps(results | more, indent=2, default=str) + "\n")


def save(options: argparse.Namespace, cases: dict[str, Any], **more: Any) -> None:
    write(options, cases, **more)
    print(f"\nSaved in {options.output}")
