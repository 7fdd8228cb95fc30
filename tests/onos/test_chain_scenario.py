"""`pawl-lab up chain` and `pawl-lab demo chain`, as a user runs them."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from onos.rig import PATIENT
from pawl_lab.control import Control
from pawl_lab.host import NAMESPACES
from pawl_lab.orchestrated import CH_REC
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for

pytestmark = pytest.mark.usefixtures("onos_built")


def test_up_kill_start_and_down(pawl_lab):
    def nodes():
        return json.loads(pawl_lab("status", "--json").stdout)["nodes"]

    def wait_roles(*roles):
        wait_for("the roles", lambda: sorted(n["role"] for n in nodes()) == list(roles), 60, nodes)

    def fetch(*words):
        return pawl_lab("exec", "client", *CURL, "--max-time", "30", *words).stdout

    status = json.loads(pawl_lab("up", "chain", "--json", PATIENT).stdout)
    assert status["service"] == "10.79.0.20:80"
    assert [node["role"] for node in status["nodes"]] == ["middlebox"] * 3 + ["spare"] * 2
    for position, node in enumerate(status["nodes"][:3]):
        assert Control(Path(node["control"])).read("ha.position") == str(position)
    chain = json.loads(fetch("-u", "onos:rocks", f"{status['rest']}/chains/edge"))
    assert [box["type"] for box in chain["middleboxes"]] == ["firewall", "monitor", "nat"]
    assert (chain["ingress"], chain["egress"]) == (CH_REC["ingress"], CH_REC["egress"])
    assert "Hello" in fetch(f"http://{status['service']}/")

    nat = status["nodes"][2]["name"]
    pawl_lab("kill", nat)
    wait_roles("middlebox", "middlebox", "middlebox", "off", "spare")
    assert Control(Path(nodes()[2]["control"])).read("ha.position") == "2"
    assert "Hello" in fetch(f"http://{status['service']}/")
    pawl_lab("start", nat)
    wait_roles("middlebox", "middlebox", "middlebox", "spare", "spare")
    assert "ONOS recovers this chain" in pawl_lab("recover", status=1).stderr
    pawl_lab("down")
    assert pawl_lab.traces() == []


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("SWITCHES=3", "SWITCHES is a number from 1 to 2"),
        ("TYPES=/nonexistent", "is not a directory"),
        ("BUMP=true", "has no setting BUMP"),
    ],
)
def test_bad_settings(pawl_lab, setting, complaint):
    assert complaint in pawl_lab("up", "chain", setting, status=1).stderr
    assert pawl_lab.traces() == []


def test_demo(pawl_lab):
    before, after = pawl_lab("demo", "chain", PATIENT).stdout.split("Powering off")
    assert json.loads(re.search(r"curl .* -d '(.*?)'", before, re.DOTALL)[1]) == CH_REC
    assert all(0 < int(done) < 100 for done in re.findall(r"(\d+)%", before)[-2:])
    assert re.search(r"detection \d+ ms, initialization \d+ ms, state \d+ ms, rerouting", after)
    assert len(re.findall(r"sent +([0-9a-f]{64})\n +received +\1", after)) == 2
    assert re.search(r"Longest stall: \d+ ms", after)
    assert pawl_lab.traces() == []


def test_an_interrupted_demo_leaves_nothing(pawl_lab):
    words = [pawl_lab.program, "demo", "chain"]
    with subprocess.Popen(words, env=pawl_lab.environment, start_new_session=True) as demo:
        try:
            # By then ONOS, the switch and an agent have been started.
            wait_for("a host", lambda: any(NAMESPACES.glob(f"{pawl_lab.name}*-node2")), 120)
            os.killpg(demo.pid, signal.SIGINT)
            assert demo.wait(60) == 128 + signal.SIGINT
        finally:
            demo.terminate()
    assert pawl_lab.traces() == []
