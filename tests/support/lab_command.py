"""Fixtures that run pawl-lab as a user does."""

import itertools
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from pawl_lab import onos, paths
from pawl_lab.host import NAMESPACES
from support.labs import need_root

# Longer than pawl-lab waits for ONOS, so that its own error, with ONOS's log, comes first.
PATIENCE = 2 * onos.START_TIMEOUT

numbers = itertools.count()


class LabCommand:
    """pawl-lab as a user runs it, on a lab with a name of its own."""

    def __init__(self):
        self.name = f"lab{os.getpid()}n{next(numbers)}x"
        self.environment = os.environ | {"PAWL_LAB": self.name}
        self.program = paths.build() / "bin/pawl-lab"

    def __call__(self, *words, status=0):
        done = subprocess.run(
            [self.program, *words],
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def start(self, *words):
        """In a session of its own, so that a test can signal it as a terminal would."""
        return subprocess.Popen(
            [self.program, *words],
            env=self.environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def traces(self):
        """The namespaces, files and processes that belong to this lab."""
        found = [*NAMESPACES.glob(f"{self.name}*"), *Path("/var/tmp").glob(f"*-{self.name}*")]
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                # nginx writes its title over its environment, but its log is still open.
                log = os.readlink(environment.with_name("fd") / "2")
                if self.name in log or self.name.encode() in environment.read_bytes():
                    found.append(environment.parent)
        return found


@pytest.fixture
def new_lab():
    need_root()
    labs = []

    def make():
        labs.append(LabCommand())
        return labs[-1]

    yield make
    for lab in labs:
        lab("down")


@pytest.fixture
def pawl_lab(new_lab):
    return new_lab()
