"""The soak passes what is sound, fails what is not, and leaves nothing behind."""

import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import pytest

from pawl_lab import LabError, chain, pair, paths
from pawl_lab.control import Control
from pawl_lab.settings import Settings
from pawl_lab.soak import faults, memory, run, simulator
from pawl_lab.soak.sites import SITES, ChainSite, ProxySite

ONE_FAULT = "--minutes=0.0001"
# The new header makes each packet a copy, which the queue keeps for good.
LEAK = """
leak :: InfiniteSource(LENGTH 60000, LIMIT 1000, ACTIVE false)
    -> EtherEncap(0x0800, 2:0:0:0:0:1, 2:0:0:0:0:2) -> Queue(1000) -> Idle;
"""


@contextmanager
def soak_at_first_fault(pawl_lab, *words):
    with pawl_lab.start("soak", *words) as soak:
        try:
            assert any("power-off" in line for line in soak.stdout)
            yield soak
        finally:
            soak.terminate()


@pytest.mark.parametrize("target", SITES)
def test_a_short_soak_passes(pawl_lab, target):
    output = pawl_lab("soak", target, "--minutes=0.08", "--seed=3").stdout
    assert "PASSED with --seed 3" in output
    assert re.search(r"Faults: +[1-9].*power-off", output)
    # More than the 28 that last the whole run.
    assert int(re.search(r"Traffic: (\d+) connections", output)[1]) > 28
    assert ("UDP flows" in output) == (target == "chain")
    assert pawl_lab.traces() == []


class UnreplicatedProxy(ProxySite):
    """The second node's settings differ, so it never gets the state. The soak is not told."""

    def __init__(self, lab, settings):
        super().__init__(lab, Settings(WITNESS="false"))
        lab.kill("node2")
        pair.reconfigure(lab, "node2", Settings(IDLE_TIMEOUT="9999"))
        lab.start("node2", wait=False)

    def members(self):
        return self.lab.nodes()


class UnreplicatedChain(ChainSite):
    def __init__(self, lab, settings):
        super().__init__(lab, Settings(FAILURES="0"))

    def members(self):
        return self.lab.plan.ring

    def replace(self, node):
        ring = [f"10.78.0.{number}:{chain.CONTROL_PORT}" for number in (1, 2, 4)]
        assert chain.coordinator(self.lab).recover(ring, accept_loss=True).lost == [2]


@pytest.mark.parametrize(
    ("site", "patience", "reason"),
    [(UnreplicatedProxy, 60, "Connection reset"), (UnreplicatedChain, 4, "for fresh bytes")],
)
def test_it_fails_without_replication(
    pawl_lab, monkeypatch, capsys, tmp_path, site, patience, reason
):
    monkeypatch.setitem(SITES, "control", site)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert run.run(pawl_lab.name, "control", 0, 7, patience, Settings()) == 1
    output = capsys.readouterr().out
    assert re.search(f"power-off\nFAILED with --seed 7: .*{reason}", output)
    kept = Path(re.search("The logs are in (.*)", output)[1])
    assert "power-off" in (kept / "node2.log").read_text()
    assert (kept / "node2.json").exists()
    assert pawl_lab.traces() == []


def test_it_fails_on_a_leak(pawl_lab, tmp_path):
    pipeline = tmp_path / "leaky.click"
    pipeline.write_text(paths.pipeline("hatcp/proxy.click").read_text() + LEAK)
    pawl_lab.environment["TMPDIR"] = str(tmp_path)
    with soak_at_first_fault(pawl_lab, "proxy", ONE_FAULT, f"PIPELINE={pipeline}") as soak:
        (socket,) = Path("/var/tmp").glob(f"pawl-lab-{pawl_lab.name}-soak*/node2.sock")
        Control(socket).write("leak.active", b"true")
        assert "memory is not flat: node2" in soak.stdout.read()
        assert soak.wait() == 1


def test_a_long_run_shows_a_slow_leak_but_not_tables_that_fill_or_one_stall():
    def check(kib, files=(9,) * 400):
        memory.Footprint("node", 0, 1200, list(kib), list(files)).check()

    check(min(100 * sample, 10_000) for sample in range(400))
    check([9000] * 250 + [13_000] * 150)
    with pytest.raises(LabError, match="not flat"):
        check([9000] * 250 + [30_000] * 150)
    with pytest.raises(LabError, match="not flat"):
        check(9 * sample for sample in range(400))
    with pytest.raises(LabError, match="not flat"):
        check([5000] * 400, (sample // 20 for sample in range(400)))


def test_an_interrupted_soak_leaves_nothing(pawl_lab):
    with soak_at_first_fault(pawl_lab, "chain") as soak:
        os.killpg(soak.pid, signal.SIGINT)
        assert soak.wait(60) == 128 + signal.SIGINT
    assert pawl_lab.traces() == []


def test_a_seed_repeats_its_faults_and_has_every_kind():
    site = SimpleNamespace(timeout=1, key_place=0, cuts=lambda _: [("in", ("a",)), ("out", ("b",))])
    first, again, other = (list(islice(faults.schedule(site, 2, n), 12)) for n in (1, 1, 2))
    assert first == again != other
    assert {(fault.kind, fault.is_lasting) for fault in first} == set(faults.DECK)


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("--minutes=nan", "above 0"),
        ("--seed=-1", "whole number"),
        ("proxy --seeds=5", "soak simulator"),
        ("simulator A=1", "no NAME=VALUE"),
    ],
)
def test_bad_arguments(words, hint):
    command = [paths.build() / "bin/pawl-lab", "soak", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert hint in done.stderr.splitlines()[-1]


def test_the_simulator_names_each_seed_that_fails_and_goes_on(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PAWL_BUILD", str(tmp_path))
    with pytest.raises(LabError, match="dev soak simulator"):
        simulator.run(["chain"], range(5), 60)
    program = tmp_path / "bin/pawl-schedules"
    program.parent.mkdir()
    program.write_text(
        "#!/bin/sh\ncase $PAWL_SEED in 11) exit 1;; 12) kill -9 $$;; 13) exit 0;; esac\n"
        "echo '[  PASSED  ] 1 test.'\n"
    )
    program.chmod(0o755)
    assert simulator.run(["chain"], range(10, 16), 60) == 1
    output = capsys.readouterr().out
    assert sorted(re.findall(r"Failed: PAWL_SEED=(\d+)", output)) == ["11", "12", "13"]
    assert re.search(r"chain +6 seeds, 3 failed", output)
    assert simulator.run(["chain", "fttcp"], range(3), 60) == 0


def test_the_simulator_has_a_suite_for_each_file_of_schedules():
    sources = [path.read_text() for path in (paths.CHECKOUT / "tests/sim").rglob("*_test.cc")]
    tests = [f"TEST({name.replace('.', ', ')})" for name in simulator.SUITES.values()]
    assert all(any(test in source for source in sources) for test in tests)
    seeded = [source for source in sources if '"PAWL_SCHEDULES"' in source]
    assert seeded and all(any(test in source for test in tests) for source in seeded)
