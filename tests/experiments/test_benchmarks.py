"""That the benchmarks run. Nothing here judges speed."""

import json

import pytest


@pytest.fixture
def bench(run_experiment, results_file):
    def run(name, *options):
        run_experiment(name, "--trials=1", "--set=TIMEOUT=400ms", *options)
        return json.loads(results_file.read_text())["cases"]

    return run


def test_proxy_benchmark(bench):
    cases = bench("proxy", "--seconds=1")
    assert list(cases) == ["bulk-unreplicated", "bulk", "keep-alive", "short"]
    for case in cases.values():
        assert case["ratio"] == case["pawl"]["median"] / case["haproxy"]["median"] > 0


def test_socks_benchmark(bench):
    options = ["--seconds=1", "--cases", "socks-keep-alive"]
    (case,) = bench("functions", *options).values()
    assert all(case["samples"][server][0] > 0 for server in ("pawl", "dante", "microsocks"))


def test_failover_benchmark(bench):
    options = ("--connections=5", "--cases", "primary", "replica")
    cases = bench("failover", *options)
    # No byte can move until the silence has lasted for TIMEOUT, so a true measurement shows it.
    assert [case["stall"]["min"] > 200 for case in cases.values()] == [True, True]


def test_failover_benchmark_of_timed_requests(bench):
    names = ("switchover", "takeover", "join", "latency")
    options = ("--connections=5", "--sizes=50", "--delays=1000", "--cases", *names)
    cases = bench("failover", *options)
    assert list(cases) == ["switchover", "takeover-50", "join-50", "latency-1000"]
    assert cases["takeover-50"]["silence"]["min"] > 200
    assert cases["latency-1000"]["sync_link"]["min"] > 2


def test_fttcp_benchmark(bench):
    cases = bench("fttcp", "--quick")
    assert all(values[0] > 0 for case in cases.values() for values in case["samples"].values())
    assert {"in, veth, lazy", "out, veth, 8 connections, hot", "cold replay, in"} < cases.keys()
    assert cases["in, 1 Gbit/s, direct"]["samples"]["direct"][0] < 1.1
    assert cases["failover, hot, SNOOP=permanent"]["samples"]["ms"][0] > 200


def test_chain_benchmark(bench):
    options = ("--packets=2000", "--flows=2000", "--instructions=none")
    cases = bench("chain", *options)
    assert cases.pop("recovery")["2000"]["sent_bytes"]["median"] > 12  # Two addresses and ports.
    assert len(cases["ch-5"]["replicated"]["ns"]["nodes"]) == 5
    assert "ns" in cases["ch-5"]["growth"]
    assert all(case["ratio"]["ns"] > 0 for case in cases.values())


def test_chain_benchmark_counts_instructions(bench):
    options = ("--cases=monitor", "--packets=2000")
    case = bench("chain", *options)["monitor"]
    # Replication is extra work, and no node forwards a packet in a hundred instructions.
    assert 0 < case["ratio"]["instructions"] < 1
    assert case["plain"]["instructions"]["nodes"][0] > 100
