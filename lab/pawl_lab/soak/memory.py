"""Whether a process that lives through the whole soak grows."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low

from .. import LabError

# Buffer pools and the heap keep the size of their busiest moment, which a later fault may exceed.
ALLOWED_KIB = 2048
# A chain's tables fill for six minutes, so a shorter run than this shows only a gross leak.
SHORT_RUN_SECONDS, SHORT_RUN_ALLOWED_KIB = 15 * 60, 16384
# A control connection or two may be open at any moment.
ALLOWED_FILES = 4


def early_and_late(samples: list[int]) -> tuple[int, int]:
    """The medians of the second quarter and of the last. In the first, the tables fill."""
    start = len(samples) // 4
    length = max(start, 1)
    return median_low(samples[start : start + length]), median_low(samples[-length:])


def allowed_kib(seconds: float) -> int:
    return SHORT_RUN_ALLOWED_KIB if seconds < SHORT_RUN_SECONDS else ALLOWED_KIB


@dataclass
class Footprint:
    name: str
    pid: int
    allowed_kib: int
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
        for samples, allowed in ((self.kib, self.allowed_kib), (self.files, ALLOWED_FILES)):
            early, late = early_and_late(samples)
            if late > early + allowed:
                raise LabError(f"memory is not flat: {self}")

    def __str__(self) -> str:
        early, late = early_and_late(self.kib)
        files = "{} and {} open files".format(*early_and_late(self.files))
        sizes = f"{early:,} KiB early and {late:,} late (may grow by {self.allowed_kib:,})"
        return f"{self.name} had {sizes}, with {files}"
