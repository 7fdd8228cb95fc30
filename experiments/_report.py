"""What the benchmarks share: options, statistics and saved results."""

import argparse
import json
import os
import shlex
import statistics
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from pawl_lab import LabError, machine, paths
from pawl_lab.lab import Lab, default_name
from pawl_lab.signals import exit_on_signals
from pawl_lab.testbed import TestbedLab, connect
from pawl_lab.testbed_machine import Machine

PLOT_PACKAGE = "python3-matplotlib"

# Those of the testbed that is open.
_machines: dict[str, Machine] = {}


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def between(least: int, most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return number


class PrintWords(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(*self.const)
        parser.exit()


def parser(
    name: str, description: str | None, cases: Sequence[str], packages: Sequence[str] = ()
) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    options.add_argument(
        "--packages",
        action=PrintWords,
        nargs=0,
        const=[*packages, PLOT_PACKAGE],
        default=argparse.SUPPRESS,
        help="print the Debian packages that it needs beside the lab's, and exit",
    )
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


@contextmanager
def testbed(hosts: Path | None) -> Iterator[dict[str, Any]]:
    """While it is open, new labs are on the list's machines. It gives their descriptions."""
    if not hosts:
        yield {}
        return
    with connect(hosts) as machines:
        commit = machine.describe()["commit"]
        if odd := [name for name, one in machines.items() if one.description["commit"] != commit]:
            print(f"Note: the checkout is not at this one's commit on {', '.join(odd)}")
        _machines.update(machines)
        try:
            yield {
                name: {"ssh": one.entry.ssh, "interfaces": one.entry.interfaces} | one.description
                for name, one in machines.items()
            }
        finally:
            _machines.clear()


def new_lab(suffix: str = "") -> Lab:
    name = f"{default_name()}-bench{os.getpid()}{suffix}"
    return TestbedLab(name, _machines) if _machines else Lab(name)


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


def launch(main: Callable[[], object]) -> NoReturn:
    exit_on_signals()
    try:
        main()
    except (LabError, OSError) as error:
        sys.exit(f"bench: {error}")
    sys.exit(0)
