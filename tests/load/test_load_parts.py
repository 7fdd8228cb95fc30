"""What needs neither MoonGen nor a guest."""

import json
import subprocess
import sys

import pytest
from experiments.pktgen.pawl_pktgen.search import search

from load.tools import PKTGEN
from pawl_lab.paths import CHECKOUT


def lua(program):
    path = f"package.path = [[{CHECKOUT}/moongen/?.lua]]\n"
    done = subprocess.run(["lua5.1", "-"], input=path + program, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def search_in_python(capacity, fastest, loss):
    def attempt(rate):
        sent = min(rate, fastest)
        return {"sent_pps": sent, "loss_percent": 100 * max(sent - capacity, 0) / sent}

    best, bound = search(attempt, 1_000_000, loss, 1)
    return best["sent_pps"] if best else 0, bound


def search_in_lua(capacity, fastest, loss):
    found, bound = lua(f"""
        local best, bound = require("pawl.search")(function(rate)
            local sent = math.min(rate, {fastest})
            return {{ sent_pps = sent, loss_percent = 100 * math.max(sent - {capacity}, 0) / sent }}
        end, {{ rate = 1e6, loss = {loss}, precision = 1 }})
        print(best and best.sent_pps or 0, bound)""").split()
    return float(found), bound


@pytest.mark.parametrize("run_search", [search_in_python, search_in_lua])
@pytest.mark.parametrize(
    ("capacity", "fastest", "loss", "expected", "bound"),
    [
        (123_456, 1e9, 0, 123_456, "loss"),
        (123_456, 200_000, 0, 123_456, "loss"),
        (90_000, 1e9, 10, 100_000, "loss"),
        (2e6, 1e9, 0, 1e6, "rate"),
        (2e6, 300_000, 0, 300_000, "generator"),
        (0, 1e9, 0, 0, "loss"),
    ],
)
def test_search(run_search, capacity, fastest, loss, expected, bound):
    found, found_bound = run_search(capacity, fastest, loss)
    assert 0.99 * expected <= found <= expected
    assert found_bound == bound


def test_histogram_and_report(tmp_path):
    path = tmp_path / 'a "b\\.json'
    lua(f"""
        local histogram = require "pawl.histogram"
        local odd, even, row = histogram.new(), histogram.new(), {{ tiny = 1e-7 }}
        for us = 1, 1000 do histogram.add(us % 2 == 1 and odd or even, us * 1000) end
        histogram.merge(odd, even)
        histogram.describe(odd, row, "")
        require("pawl.report").new({{ output = [[{path}]] }}, "samples"):add(row, {{ sent = 1e12 }})
    """)
    written = json.loads(path.read_text())
    assert written["parameters"] == {"output": str(path)} and written["totals"] == {"sent": 10**12}
    figures = {"min_us": 1, "mean_us": 500.5, "median_us": 500, "p99_us": 990, "p999_us": 999}
    expected = figures | {"max_us": 1000, "samples": 1000, "tiny": 1e-7}
    assert written["results"] == [pytest.approx(expected, rel=0.01)]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["a", "a"], "must be two interfaces"),
        (["a", 'b" drop'], "an interface's name"),
        (["a", "b", "--sizes", "64,9000"], "from 64 to 1518"),
        (["a", "b", "--flows", "1.5"], "a whole number"),
        (["a", "b", "--flows", "1,2"], "one number of flows"),
        (["a", "b", "--source", "10.77.0.300"], "invalid address"),
        (["a", "b", "--gateway-mac", "02:00"], "a MAC address"),
        (["a", "b", "--output", "results.txt"], ".csv or a .json"),
    ],
)
def test_pktgen_bad_input(words, complaint):
    command = [sys.executable, PKTGEN / "outage.py", *words]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and complaint in done.stderr
