"""That these experiments run, and that their own checks hold. Nothing here judges speed."""

import json

import pytest


@pytest.fixture
def bench(run_experiment, results_file):
    """Returns the medians by case, then by point and system, then by measure."""

    def run(name, *options, left_out=()):
        run_experiment(name, "--quick", *options)
        sweeps = json.loads(results_file.read_text())["sweeps"]
        skipped = {row["system"] for sweep in sweeps.values() for row in sweep["skipped"]}
        assert skipped == set(left_out)
        return {
            case: {
                (row["point"], row["system"]): {
                    measure: found["median"] for measure, found in row["measures"].items()
                }
                for row in sweep["rows"]
            }
            for case, sweep in sweeps.items()
        }

    return run


def test_hatcp(bench):
    cases = ("coalescing", "batching", "latency", "switchover")
    results = bench("hatcp", "--set=TIMEOUT=400ms", "--bursts=1", "--cases", *cases)
    for (point, system), figures in (
        results["coalescing-receive"] | results["coalescing-transmit"]
    ).items():
        assert (figures["frame"] <= 1514) == point.endswith("off")
        assert ("replica" in figures) == (system == "replicated")
        assert figures["in all"] == pytest.approx(figures["primary"] + figures.get("replica", 0))
    assert results["batching-requests"][1, "replicated"]["batch"] <= 1.1
    assert results["latency"][2000, "replicated"]["served"] > 0
    assert results["switchover"]["", "pawl"]["stall"] > 0


def test_hatcp_notices_a_knob_that_has_no_effect(run_experiment):
    options = ("--quick", "--set=TIMEOUT=400ms", "--set=GSO=false", "--cases=overhead")
    said = run_experiment("hatcp", *options, status=1)
    assert "coalescing should be on, but the mean frame is 1" in said


def test_conntrack(bench):
    results = bench("conntrack", "--cases", "packets", "failover")
    assert all(figures["rate"] > 0 for figures in results["packets"].values())
    pawl, linux, unsynced = results["failover"].values()
    assert pawl["lost"] == 0 < pawl["open"]
    assert linux["lost"] < linux["open"] / 2
    assert unsynced["lost"] > unsynced["open"] / 2


def test_scale(bench):
    results = bench("scale")
    assert [[number for number, _ in rows] for rows in results.values()] == [
        [2000, 20_000],
        [150, 1500],
        [200, 2000],
    ]
    for rows in results.values():
        *_, larger = rows.values()
        assert len(larger) == 4
        assert all(figure > 0 for figure in larger.values())


def test_devices(bench):
    results = bench("devices", left_out=("click", "fastclick"))
    assert {point for point, _ in results["frames"]} == {"null", "memif"}
    assert len(results["tcp"]) == 3
    assert all(figures["rate"] > 0 for case in results.values() for figures in case.values())
