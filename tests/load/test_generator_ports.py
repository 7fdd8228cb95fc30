"""The generator's ports in chain-manual, used as the status describes them."""

import json

import pytest

from load.tools import PKTGEN, MoonGen, check_gateways_answer, require_moongen
from pawl_lab.lab import Lab


def test_the_status_leads_to_the_chain(pawl_lab, tmp_path):
    described = json.loads(pawl_lab("up", "chain-manual", "--json").stdout)["generator"]
    assert [port["side"] for port in described["ports"]] == ["inside", "outside"]
    check_gateways_answer(described)
    assert "eth1 outside (10.79.0.30)" in pawl_lab("status").stdout

    script = ("exec", "generator", PKTGEN / "latency.py", "--output", tmp_path / "results.csv")
    assert "there is no interface eth7" in pawl_lab(*script, "eth0", "eth7", status=1).stderr
    pawl_lab("exec", "generator", "ip", "link", "set", "eth1", "down")
    assert "ip link set eth1 up" in pawl_lab(*script, "eth0", "eth1", status=1).stderr


@pytest.mark.parametrize("replies", [0, 100])
def test_moongen_through_a_bump_in_the_wire(pawl_lab, replies):
    require_moongen()
    status = json.loads(pawl_lab("up", "chain-manual", "--json", "N=2", "BUMP=true").stdout)
    inside, outside = status["generator"]["ports"]
    options = f"--destination {outside['addr']} --gateway {inside['gateway']} --replies {replies}"
    options += " --flows 10 --rate 400 --duration 0.5 --wait 20"
    (row,) = MoonGen(Lab(pawl_lab.name).load()).run("latency", options)["results"]
    assert row["samples"] == row["sent"] > 0
    assert row["rtt_samples"] == row["sent"] * replies / 100
