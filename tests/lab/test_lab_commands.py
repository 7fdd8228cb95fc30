"""pawl-lab's public interface."""

import json
import os
from pathlib import Path

import pytest

from pawl_lab.control import Control
from pawl_lab.host import Host, run
from pawl_lab.waiting import wait_for

PATIENT = "TIMEOUT=400ms"
CURL = ("curl", "-qfsS", "--noproxy", "*", "--max-time", "30")


def roles(pawl_lab):
    return [node["role"] for node in json.loads(pawl_lab("status", "--json").stdout)["nodes"]]


def test_up_serves_downloads_and_uploads_until_down(pawl_lab, tmp_path):
    machine = run("ip", "-brief", "link")
    status = json.loads(pawl_lab("up", "proxy", "--json", PATIENT, "PORT=8080").stdout)
    assert status == json.loads(pawl_lab("status", "--json").stdout)
    assert status.keys() == {"client", "service", "servers", "nodes", "docroot"}
    assert status["service"] == "10.77.0.100:8080"
    assert status["servers"] == [{"netns": f"{pawl_lab.name}-server", "addr": "10.77.0.20"}]
    assert [node["role"] for node in status["nodes"]] == ["primary", "replica"]
    for node in status["nodes"]:
        assert node.keys() == {"name", "netns", "role", "control"}
        assert Control(Path(node["control"])).read("ha.role") == node["role"]
    assert run("ip", "-brief", "link") == machine
    assert status["service"] in pawl_lab("status").stdout

    content = os.urandom(1 << 20)
    (tmp_path / "sent").write_bytes(content)
    url = f"http://{status['service']}/new/file"
    pawl_lab("exec", "client", *CURL, "-T", tmp_path / "sent", url)
    assert Path(status["docroot"], "new/file").read_bytes() == content
    pawl_lab("exec", status["client"], *CURL, "-o", tmp_path / "fetched", url)
    assert (tmp_path / "fetched").read_bytes() == content

    assert pawl_lab.traces()
    pawl_lab("down")
    assert pawl_lab.traces() == []


def test_kill_and_start(pawl_lab):
    pawl_lab("up", "proxy", PATIENT)
    assert "already on" in pawl_lab("start", "node1", status=1).stderr
    assert "node1 (primary)" in pawl_lab("kill", "server", status=1).stderr
    pawl_lab("kill", "node1")
    node = Host("node1", f"{pawl_lab.name}-node1")
    assert node.processes() == []
    assert "eth" not in node.run("ip", "link")
    wait_for("the takeover", lambda: roles(pawl_lab) == ["off", "primary"])
    pawl_lab("start", "node1")
    assert roles(pawl_lab) == ["replica", "primary"]
    pawl_lab("kill", "primary")
    wait_for("the second takeover", lambda: roles(pawl_lab) == ["primary", "off"])
    assert "Hello" in pawl_lab("exec", "client", *CURL, "http://10.77.0.100/").stdout


def test_exec_passes_on_words_and_status(pawl_lab):
    pawl_lab("up", "proxy", "NODES=0")
    words = ["--json", "a b", "$HOME", "-h", "A=1"]
    assert pawl_lab("exec", "server", "printf", "%s\n", *words).stdout.splitlines() == words
    pawl_lab("exec", "client", "sh", "-c", "exit 7", status=7)
    assert "no host 'moon'" in pawl_lab("exec", "moon", "true", status=1).stderr


def test_links_are_as_linux_makes_them(pawl_lab):
    pawl_lab("up", "proxy", "NODES=0")
    features = pawl_lab("exec", "node1", "ethtool", "-k", "eth0").stdout
    assert "tcp-segmentation-offload: on" in features
    assert "tx-checksumming: on" in features
    filters = pawl_lab("exec", "switch", "sysctl", "-a", "-r", "bridge-nf-call").stdout
    assert "= 1" not in filters


def test_labs_are_independent(new_lab):
    first, second = new_lab(), new_lab()
    first("up", "proxy", PATIENT)
    second("up", "proxy", PATIENT)
    assert "already up" in second("up", "proxy", status=1).stderr
    first("down")
    assert "not up" in first("status", status=1).stderr
    assert "Hello" in second("exec", "client", *CURL, "http://10.77.0.100/").stdout


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("DEV=absent0", "absent0"),
        ("NODES=3", "NODES is 2 or 1 or 0"),
        ("CLICK=/nonexistent", "/nonexistent/bin/click"),
        ("nonsense", "NAME=VALUE"),
    ],
)
def test_failed_up_says_why_and_leaves_nothing(pawl_lab, setting, cause):
    assert cause in pawl_lab("up", "proxy", setting, status=1).stderr
    assert pawl_lab.traces() == []


def test_namespace_of_another_owner_is_left_alone(pawl_lab):
    other = Host("other", f"{pawl_lab.name}-server")
    other.create()
    try:
        assert "already exists" in pawl_lab("up", "proxy", status=1).stderr
        assert [trace.name for trace in pawl_lab.traces()] == [other.netns]
    finally:
        other.destroy()
