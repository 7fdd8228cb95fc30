"""Whether a process that lives through the whole soak grows.

Its buffer pools and its heap keep the size of their busiest moment, so a stall that is longer than
any before makes one step. A leak makes a step in every stretch of the run.
"""

import os
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import median_low

from .. import LabError

MOST_GROWTH_KIB = 16384
MOST_STEADY_GROWTH_KIB = 2048
# A control connection or two may be open at any moment.
MOST_NEW_FILES = 4
STRETCHES = 8
# A chain's tables fill steadily for six minutes, which a shorter run could not tell from a leak.
LONG_RUN_SECONDS = 15 * 60


def levels(samples: list[int]) -> list[int]:
    """The median of each stretch. The first quarter is left out, since the tables fill then."""
    rest = samples[len(samples) // 4 :]
    count = min(STRETCHES, len(rest))
    bounds = pairwise(len(rest) * index // count for index in range(count + 1))
    return [median_low(rest[start:end]) for start, end in bounds]


def growth(samples: list[int]) -> int:
    return levels(samples)[-1] - levels(samples)[0]


def steady_growth(samples: list[int]) -> int:
    """What the growth would be if every step from one stretch to the next were the median one."""
    steps = [after - before for before, after in pairwise(levels(samples))]
    return median_low(steps) * len(steps)


@dataclass
class Footprint:
    name: str
    pid: int
    run_seconds: float
    kib: list[int] = field(default_factory=list)
    files: list[int] = field(default_factory=list)

    def sample(self) -> None:
        process = Path("/proc", str(self.pid))
        lines = map(str.split, (process / "status").read_text().splitlines())
        sizes = [int(words[1]) for words in lines if words[0] in ("RssAnon:", "VmSwap:")]
        if not sizes:
            raise LabError(f"{self.name} has ended by itself")
        self.kib.append(sum(sizes))
        self.files.append(len(os.listdir(process / "fd")))

    def check(self) -> None:
        grows_steadily = self._is_long() and steady_growth(self.kib) > MOST_STEADY_GROWTH_KIB
        has_grown = growth(self.kib) > MOST_GROWTH_KIB or growth(self.files) > MOST_NEW_FILES
        if grows_steadily or has_grown:
            raise LabError(f"memory is not flat: {self}")

    def _is_long(self) -> bool:
        return self.run_seconds >= LONG_RUN_SECONDS

    def __str__(self) -> str:
        kib, files = levels(self.kib), levels(self.files)
        steady = (
            f"{steady_growth(self.kib):+,} steadily" if self._is_long() else "too short for a trend"
        )
        return (
            f"{self.name} went from {kib[0]:,} to {kib[-1]:,} KiB ({steady}),"
            f" and from {files[0]} to {files[-1]} open files"
        )
