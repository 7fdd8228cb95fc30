"""The chain-manual scenario, as a user drives it."""

import json
import os
from pathlib import Path

from pawl_lab.control import Control

CURL = ("curl", "-qfsS", "--noproxy", "*", "--max-time", "30")


def roles(pawl_lab):
    nodes = json.loads(pawl_lab("status", "--json").stdout)["nodes"]
    return [f"{node['name']} {node['role']}" for node in nodes]


def test_kill_recover_and_start(pawl_lab, tmp_path):
    status = json.loads(pawl_lab("up", "chain-manual", "--json").stdout)
    assert status["service"] == "10.79.0.20:80"
    assert status["servers"] == [{"netns": f"{pawl_lab.name}-server", "addr": "10.79.0.20"}]
    assert [node["role"] for node in status["nodes"]] == ["middlebox"] * 3 + ["spare"]
    for position, node in enumerate(status["nodes"][:3]):
        assert Control(Path(node["control"])).read("ha.position") == str(position)

    content = os.urandom(1 << 20)
    (tmp_path / "sent").write_bytes(content)
    url = f"http://{status['service']}/file"
    pawl_lab("exec", "client", *CURL, "-T", tmp_path / "sent", url)

    pawl_lab("kill", "node2")
    pawl_lab("recover")
    assert roles(pawl_lab) == ["node1 middlebox", "node4 middlebox", "node3 middlebox", "node2 off"]
    pawl_lab("kill", "node3")
    assert "too few spares to replace node3" in pawl_lab("recover", status=1).stderr
    # A node that has rebooted is empty, and takes its own place again.
    pawl_lab("start", "node3")
    pawl_lab("start", "node2")
    pawl_lab("recover")
    assert roles(pawl_lab)[2:] == ["node3 middlebox", "node2 spare"]
    pawl_lab("recover", "node1")
    assert roles(pawl_lab)[::3] == ["node2 middlebox", "node1 spare"]

    pawl_lab("exec", "client", *CURL, "-o", tmp_path / "fetched", url)
    assert (tmp_path / "fetched").read_bytes() == content
    pawl_lab("down")
    assert pawl_lab.traces() == []
