"""Labs for trials: on this machine, or on those of a host list."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pawl_lab import LabError, UnavailableError, machine
from pawl_lab.lab import Lab, default_name
from pawl_lab.testbed import TestbedLab, connect
from pawl_lab.testbed_machine import Machine

# Of each log, in an error.
LOG_LINES = 40

# Those of the testbed that is open.
_machines: dict[str, Machine] = {}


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


def plain_lab(suffix: str = "") -> Lab:
    name = f"{default_name()}-bench{os.getpid()}{suffix}"
    return TestbedLab(name, _machines) if _machines else Lab(name)


@contextmanager
def new_lab(suffix: str = "") -> Iterator[Lab]:
    """An empty lab, whose logs are added to any error. Two at once need different suffixes."""
    with plain_lab(suffix) as lab:
        try:
            yield lab
        except UnavailableError:
            raise
        except (LabError, OSError) as error:
            logs = sorted(log for log in lab.directory.glob("*.log") if log.stat().st_size)
            raise LabError("\n".join([str(error), *map(_end_of, logs)])) from error


def _end_of(log: Path) -> str:
    return "\n".join([f"{log.name}:", *log.read_text(errors="replace").splitlines()[-LOG_LINES:]])
