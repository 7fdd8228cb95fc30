"""pawl-lab soak: its arguments."""

import argparse
import math
import os
import secrets

from .. import LabError
from ..settings import Settings
from . import run, simulator
from .sites import SITES

MINUTES, SEEDS, PATIENCE = 20, 10_000, 60


def positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number above 0, not {text!r}")


def whole(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) <= 18):
        raise argparse.ArgumentTypeError(f"expected a whole number below 10^18, not {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("target", nargs="?", choices=[*SITES, "simulator"], help="default: proxy, then chain")
    add("--minutes", metavar="N", type=positive, help=f"default: {MINUTES}; simulator: no limit")
    add("--seed", metavar="N", type=whole, help="default: a random one")
    add(
        "--patience",
        metavar="SECONDS",
        type=positive,
        default=PATIENCE,
        help=f"how long traffic or protection may take to come back (default {PATIENCE})",
    )
    add("--seeds", metavar="N", type=whole, help=f"simulator: for each suite (default {SEEDS})")
    add("--suite", action="append", choices=simulator.SUITES, help="simulator: only these")


def main(lab_name: str, arguments: argparse.Namespace, settings: Settings) -> int:
    seed = secrets.randbelow(10**9) if arguments.seed is None else arguments.seed
    if arguments.target == "simulator":
        if settings:
            raise LabError("the simulator draws its own settings, and takes no NAME=VALUE")
        if arguments.seeds == 0:
            raise LabError("--seeds must be at least 1")
        suites = list(dict.fromkeys(arguments.suite or simulator.SUITES))
        seeds = range(seed, seed + (arguments.seeds or SEEDS))
        return simulator.run(suites, seeds, 60 * (arguments.minutes or math.inf))
    if arguments.suite or arguments.seeds is not None:
        raise LabError("--seeds and --suite are for: soak simulator")
    name, seconds = f"{lab_name}-soak{os.getpid()}", 60 * (arguments.minutes or MINUTES)
    statuses = [
        run.run(name, target, seconds, seed, arguments.patience, Settings(settings))
        for target in ([arguments.target] if arguments.target else SITES)
    ]
    return max(statuses)
