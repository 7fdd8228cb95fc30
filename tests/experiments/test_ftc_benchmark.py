import json
import subprocess
import sys

import pytest

from pawl_lab import paths


def bench(lab, *options):
    command = [sys.executable, paths.CHECKOUT / "experiments/ftc.py", "--quick", *options]
    environment = lab.environment | {"PYTHONPATH": paths.CHECKOUT / "lab"}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


def medians(sweep):
    return {
        row["system"]: {name: one["median"] for name, one in row["measures"].items()}
        for row in sweep["rows"]
    }


def test_every_experiment_runs(pawl_lab, tmp_path):
    done = bench(pawl_lab, "--output", tmp_path / "results.json")
    assert done.returncode == 0, done.stderr
    assert pawl_lab.traces() == []
    sweeps = json.loads((tmp_path / "results.json").read_text())["sweeps"]
    assert all(sweep["rows"] and not sweep["skipped"] for sweep in sweeps.values())

    chains = medians(sweeps["Ch-n"])
    for system, nodes in (("FTC", 2), ("NF", 2), ("FTMB", 4), ("FTMB+Snapshot", 4)):
        figures = chains[system]
        costs = [cost for name, cost in figures.items() if name.startswith("node")]
        assert len(costs) == nodes
        assert figures["per core without stalls"] == pytest.approx(1e3 / sum(costs))
        assert (figures["per core"] < figures["per core without stalls"]) == ("Snap" in system)
        assert 0 < figures["min"] <= figures["p50"] <= figures["p99"] <= figures["max"]
    assert 1 <= chains["FTMB"]["PALs"] < 1.9  # The source's probes add a few.
    assert medians(sweeps["MazuNAT"])["FTMB"]["PALs"] >= 1
    # A paced source may fall behind, but never runs ahead.
    assert 0 < medians(sweeps["Monitor's latency, -j 1"])["NF"]["offered"] < 5.1
    assert len(sweeps["recovery"]["rows"]) == 3


def test_a_chain_that_is_too_long_is_refused(pawl_lab):
    done = bench(pawl_lab, "--lengths", "9")
    assert (done.returncode, done.stderr) == (1, "bench: --lengths takes numbers from 1 to 8\n")
