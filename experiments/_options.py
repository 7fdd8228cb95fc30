"""The command line that all experiments have, and the kinds of option that they add to it."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pawl_lab import paths
from pawl_lab.options import positive

PLOT_PACKAGE = "python3-matplotlib"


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


def shared_parser(
    name: str, description: str | None, cases: Sequence[str], packages: Sequence[str] = ()
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)
    parser.add_argument(
        "--packages",
        action=PrintWords,
        nargs=0,
        const=[*packages, PLOT_PACKAGE],
        default=argparse.SUPPRESS,
        help="print the Debian packages that it needs beside the lab's, and exit",
    )
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--trials", type=positive, default=5, help="default: %(default)s")
    parser.add_argument(
        "--output",
        type=Path,
        default=paths.build() / f"bench-{name}.json",
        help="where the results go; default: %(default)s",
    )
    parser.add_argument(
        "--set",
        dest="settings",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="a setting for Pawl's nodes, as for pawl-lab up",
    )
    parser.add_argument("--quick", action="store_true", help="small defaults, to see that it runs")
    parser.add_argument(
        "--hosts", type=Path, metavar="FILE", help="a host list, to run on those machines"
    )
    return parser


def add_number(
    parser: argparse.ArgumentParser, flag: str, default: int | list[int], meaning: str
) -> None:
    """An option that takes a positive number, or several if the default is a list."""
    many = isinstance(default, list)
    shown = " ".join(map(str, default)) if isinstance(default, list) else default
    parser.add_argument(
        flag,
        type=positive,
        metavar="N",
        nargs="+" if many else None,
        default=default,
        help=f"{meaning}; default: {shown}",
    )


def add_seconds(parser: argparse.ArgumentParser) -> None:
    add_number(parser, "--seconds", 5, "the length of a trial")
