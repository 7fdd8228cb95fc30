"""What a result needs to say about the machine that it was measured on."""

import os
import platform
import re
from pathlib import Path

from . import LabError, paths
from .host import run


def describe() -> dict[str, str | int | None]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "kernel": platform.release(),
        "commit": _commit(),
    }


def _commit() -> str | None:
    if not (paths.CHECKOUT / ".git").exists():
        return None
    # Root runs this code from the checkout already, whoever owns it.
    git = ("git", "-c", f"safe.directory={paths.CHECKOUT}", "--no-optional-locks")
    try:
        commit = run(*git, "-C", paths.CHECKOUT, "rev-parse", "HEAD").strip()
        changes = run(*git, "-C", paths.CHECKOUT, "status", "--porcelain", "--untracked-files=no")
    except LabError:
        return None
    return f"{commit}-dirty" if changes else commit
