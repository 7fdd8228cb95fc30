"""The scenario and the benchmark, as a user meets them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from pawl_lab import paths
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for


def test_the_scenario(pawl_lab):
    status = json.loads(pawl_lab("up", "trods", "--json", "TIMEOUT=400ms").stdout)
    assert status.keys() == {"client", "service", "servers", "nodes", "docroot"}
    assert status["service"] == "10.77.0.100:80"
    assert [server["addr"] for server in status["servers"]] == [f"10.77.0.2{n}" for n in "123"]

    def roles():
        return [node["role"] for node in json.loads(pawl_lab("status", "--json").stdout)["nodes"]]

    def serves_with(*servers):
        wait_for(f"the roles {servers}", lambda: roles() == ["balancer", *servers], detail=roles)
        url = f"http://{status['service']}/dropped"
        assert pawl_lab("exec", "client", *CURL, "--max-time", "60", url).stdout == content

    content = os.urandom(100_000).hex()
    Path(status["docroot"], "dropped").write_text(content)
    serves_with("server", "server", "server")
    pawl_lab("kill", "server1")
    pawl_lab("crash", "server2")
    assert "not running its web server" in pawl_lab("crash", "server2", status=1).stderr
    serves_with("off", "joining", "server")
    pawl_lab("start", "server1")
    pawl_lab("start", "server2")
    pawl_lab("kill", "server3")
    serves_with("server", "server", "off")
    pawl_lab("down")
    assert pawl_lab.traces() == []


@pytest.mark.parametrize("setting", ["STORE=disk", "WEB=apache", "SERVERS=0", "HASH=random"])
def test_a_bad_setting_leaves_nothing(pawl_lab, setting):
    assert setting.partition("=")[0] in pawl_lab("up", "trods", setting, status=1).stderr
    assert pawl_lab.traces() == []


def test_the_benchmark_runs(pawl_lab, tmp_path):
    output = tmp_path / "results.json"
    command = [sys.executable, paths.CHECKOUT / "experiments/trods.py", "--quick"]
    command += ["--output", output, "--set=TIMEOUT=400ms"]
    environment = pawl_lab.environment | {"PYTHONPATH": paths.CHECKOUT / "lab"}
    subprocess.run(command, env=environment, check=True, timeout=300)
    assert pawl_lab.traces() == []
    cases = json.loads(output.read_text())["cases"]
    assert {name.partition(",")[0] for name in cases} == {"short", "keep-alive", "latency", "stall"}
    assert all(values for case in cases.values() for values in case["samples"].values())
