"""Empty labs, for the tests that may make network namespaces."""

import os
from contextlib import contextmanager

import pytest

from pawl_lab.lab import Lab


def need_root():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")


@contextmanager
def empty_lab(name):
    """No other worker's lab has its name. Its logs are printed, for pytest to show on a failure."""
    need_root()
    with Lab(f"{name}{os.getpid()}") as lab:
        try:
            yield lab
        finally:
            for log in sorted(lab.directory.glob("*.log")):
                print(f"--- {log.name}\n{log.read_text(errors='replace')}")
