import json

import pytest


def medians(sweep):
    return {
        row["system"]: {name: one["median"] for name, one in row["measures"].items()}
        for row in sweep["rows"]
    }


def test_every_experiment_runs(run_experiment, results_file):
    run_experiment("ftc", "--quick")
    sweeps = json.loads(results_file.read_text())["sweeps"]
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


def test_a_chain_that_is_too_long_is_refused(run_experiment):
    said = run_experiment("ftc", "--quick", "--lengths", "9", status=1)
    assert said == "bench: --lengths takes numbers from 1 to 8\n"
