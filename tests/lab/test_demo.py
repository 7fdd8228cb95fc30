"""The demo tells the truth, and leaves nothing behind however it ends."""

import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from pawl_lab.host import NAMESPACES
from pawl_lab.waiting import wait_for
from support.guides import Guide

PATIENT = "TIMEOUT=400ms"


@contextmanager
def demo_at(pawl_lab, words):
    """A running demo that has just printed `words`."""
    with pawl_lab.start("demo", PATIENT) as demo:
        try:
            assert any(words in line for line in demo.stdout)
            yield demo
        finally:
            demo.terminate()


def shapes(output):
    """Its lines, less the figures that vary."""
    return re.sub(r"\[[# ]+\] +\d+%|\d+ ms", "", output).splitlines()


def test_demo(pawl_lab):
    output = pawl_lab("demo", PATIENT).stdout
    before, after = output.split("Powering off node1")
    assert all(0 < int(done) < 100 for done in re.findall(r"(\d+)%", before)[-2:])
    assert "node1: off, node2: primary" in after
    assert len(re.findall(r"sent +([0-9a-f]{64})\n +received +\1", after)) == 2
    assert re.search(r"Longest stall: \d+ ms", after)
    (shown,) = Guide.named("README.md").code("text")
    printed = iter(shapes(output))
    assert [line for line in shapes(shown) if line not in printed] == []
    assert pawl_lab.traces() == []


def test_demo_fails_when_a_byte_differs(pawl_lab):
    with demo_at(pawl_lab, "Powering off") as demo:
        (copy,) = Path("/var/tmp").glob(f"pawl-lab-{pawl_lab.name}-demo*/download")
        with copy.open("r+b") as file:
            first = file.read(1)[0]
            file.seek(0)
            file.write(bytes([first ^ 1]))
        output = demo.stdout.read()
        assert demo.wait() == 1
    assert "download: DIFFERENT" in output
    assert "upload: identical" in output
    assert pawl_lab.traces() == []


@pytest.mark.parametrize("moment", ["Starting", "download [", "Powering off"])
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM], ids=lambda s: s.name)
def test_interrupted_demo_leaves_nothing(pawl_lab, moment, ending):
    with demo_at(pawl_lab, moment) as demo:
        wait_for("the lab", lambda: any(NAMESPACES.glob(f"{pawl_lab.name}*")))
        # As from a terminal, the signal also reaches whatever command the demo is running.
        os.killpg(demo.pid, ending)
        assert demo.wait(60) == 128 + ending
    assert pawl_lab.traces() == []
