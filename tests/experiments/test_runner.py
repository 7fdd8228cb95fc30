"""The runner, with experiments whose samples are known."""

import json
import os
import signal
import subprocess
import sys

import pytest

from pawl_lab import paths

EXPERIMENT = """
import os, signal
import _runner as runner
from _runner import Case, Experiment, Measure, Target
from pawl_lab import LabError, UnavailableError

RATES = {{"ours": [10, 30, 14], "slow": [5, 5, 5], "fast": [20, 20, 21]}}

def trial(run):
    {before}
    return {{"rate": RATES[run.system][run.number - 1] * run.point}}

TARGETS = [
    Target("rate", at_least=0.7, of="baseline"),
    Target("rate", under=20, points=[1], in_every_trial=True),
    Target("rate", at_most=1.5, of="first point"),
]

def cases(options):
    measures, baseline = [Measure("rate", "Mpps")], ("slow", "fast")
    return [Case("race", trial, measures, list(RATES), "size", options.sizes, baseline, TARGETS)]

def add_options(parser):
    runner.add_number(parser, "--sizes", [1, 2], "of a frame")

runner.launch(
    Experiment("example", "", {{"race": cases}}, add_options, {{"sizes": [7]}}, ["one-package"])
)
"""


@pytest.fixture
def bench(tmp_path):
    def run(*options, before="pass", status=0, python=(sys.executable, "-S")):
        """Without its site packages, Python has no matplotlib."""
        (tmp_path / "example.py").write_text(EXPERIMENT.format(before=before))
        output = tmp_path / "results.json"
        path = f"{paths.CHECKOUT / 'lab'}:{paths.CHECKOUT / 'experiments'}"
        done = subprocess.run(
            [*python, tmp_path / "example.py", "--output", output, *options],
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        results = json.loads(output.read_text()) if output.exists() else None
        return done.stdout + done.stderr, results

    return run


def rates(results):
    rows = results["sweeps"]["race"]["rows"]
    return {(row["system"], row["point"]): row["measures"]["rate"] for row in rows}


def test_systems_take_turns_to_go_first(bench):
    said, _ = bench("--trials=3", "--sizes=1")
    lines = [line for line in said.splitlines() if line.startswith("[")]
    order = " ".join(line.split(", ")[-1].partition(":")[0] for line in lines)
    assert order == "ours slow fast slow fast ours fast ours slow"
    assert lines[-1].startswith("[9 of 9, 0:00 left]")


def test_medians_ratios_and_targets(bench):
    said, results = bench("--trials=3")
    first, second = rates(results)["ours", 1], rates(results)["ours", 2]
    assert (first["samples"], first["median"], first["ratio"]) == ([10, 30, 14], 14, 0.7)
    assert [(one["figure"], one["is_met"]) for one in first["targets"]] == [
        (0.7, True),
        (30, False),
    ]
    assert [(one["figure"], one["is_met"]) for one in second["targets"]] == [
        (0.7, True),
        (2, False),
    ]
    assert "14.00 (10.00-30.00) 0.70x" in said
    assert results["complete"] and results["command"].endswith("--trials=3")
    assert results["machine"].keys() == {"cpu", "cores", "kernel", "commit"}
    assert "apt-get install python3-matplotlib" in said


@pytest.mark.parametrize(
    ("mishap", "status"),
    [("raise LabError('it broke')", 1), ("os.kill(os.getpid(), 2)", 128 + signal.SIGINT)],
)
def test_finished_samples_outlive_a_mishap(bench, mishap, status):
    _, results = bench("--trials=3", before=f"if run.number == 3: {mishap}", status=status)
    assert rates(results)["ours", 1]["samples"] == [10, 30]
    assert not results["complete"]


def test_what_cannot_run_is_left_out(bench):
    before = "if run.system == 'fast': raise UnavailableError('no such machine')"
    said, results = bench("--trials=3", "--sizes=1", before=before)
    assert rates(results)["ours", 1]["ratio"] == 14 / 5
    assert "Left out race, size 1, fast: no such machine" in said
    assert "[7 of 7," in said


def test_quick_gives_way_to_other_options(bench):
    assert list(rates(bench("--quick")[1])) == [("ours", 7), ("slow", 7), ("fast", 7)]
    assert rates(bench("--quick", "--sizes=3", "--trials=2")[1])["ours", 3]["samples"] == [30, 90]


def test_it_names_its_packages(bench):
    assert bench("--packages") == ("one-package python3-matplotlib\n", None)


def test_a_bad_output_is_refused_before_any_trial(bench, tmp_path):
    said, _ = bench("--output", tmp_path, status=1)
    assert said.startswith("bench: cannot write the file")


def test_it_draws_a_plot(bench, tmp_path):
    bench("--trials=3", python=["/usr/bin/python3"])
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")
