"""Experiments with --hosts, on machines that are reached through OpenSSH."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from pawl_lab import paths
from pawl_lab.waiting import wait_for
from support.testbed import NODE_INTERFACES, machines  # noqa: F401

# ruff: noqa: F811

PRELUDE = """
import sys, time
from pathlib import Path
import _labs as labs, _meters as meters
from pawl_lab import LabError, paths
from pawl_lab.plan import HostPlan
with labs.testbed(Path(sys.argv[1])), labs.plain_lab() as lab:
    node = lab.add_host("node1", HostPlan({"data": "10.77.0.1/24", "sync": ""}))
"""


@pytest.fixture(autouse=True)
def all_is_put_back(machines):
    before = machines.state()
    yield
    assert machines.state() == before


def bench(machines, hosts, name, *options, status=0, settings=("--set=TIMEOUT=400ms",)):
    output = machines.directory / "results.json"
    output.unlink(missing_ok=True)
    words = ["--hosts", hosts, "--output", output, "--quick", *settings, *options]
    command = machines.python(paths.CHECKOUT / f"experiments/{name}.py", *words)
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(output.read_text()) if status == 0 else done.stdout + done.stderr


def script(machines, *lines):
    text = PRELUDE + "".join(f"    {line}\n" for line in lines)
    return machines.python("-u", "-c", text, machines.host_list(machines.entry("node1"), local=()))


def test_the_proxy_races_haproxy_with_a_server_on_a_third_machine(machines):
    server = machines.entry("node3", 'data = "eth1"').replace("[node3]", "[server]")
    hosts = machines.host_list(*map(machines.entry, ("node1", "node2")), server, local=["client"])
    results = bench(machines, hosts, "proxy", "--cases", "keep-alive")
    assert results["cases"]["keep-alive"]["ratio"] > 0
    assert results["testbed"]["node1"]["cores"] >= 1


def test_connections_outlive_a_machine_and_the_rest_is_left_out(machines):
    hosts = machines.host_list(
        machines.entry("node1", more=machines.power_keys("node1")), machines.entry("node2")
    )
    options = ("--cases", "primary", "latency", "takeover", "--delays", "250")
    results = bench(machines, hosts, "failover", *options)
    # No byte can move until the silence has lasted for TIMEOUT.
    assert results["cases"]["primary"]["stall"]["min"] > 200
    assert machines.power_events == ["off node1", "on node1"]
    assert "own switch" in results["sweeps"]["latency"]["skipped"][0]["reason"]
    assert "mirrored" in results["sweeps"]["takeover"]["skipped"][0]["reason"]


def test_a_chain_recovers_on_a_spare_machine(machines):
    options = ("--cases", "recovery", "--flows=500", "--instructions=none")
    results = bench(machines, machines.host_list(), "chain", *options, settings=())
    assert results["cases"]["recovery"]["500"]["sent_bytes"]["median"] > 12


def test_a_wrapped_server_replays_on_another_machine(machines):
    hosts = machines.host_list(*map(machines.entry, ("node1", "node2")), local=["client"])
    results = bench(machines, hosts, "fttcp", "--cases", "replay")
    rows = results["sweeps"]["replay"]["rows"]
    assert {row["point"] for row in rows} == {"in", "out"}
    assert all(row["measures"]["time"]["median"] > 0 for row in rows)


def test_too_few_machines(machines):
    hosts = machines.host_list(machines.entry("node1"), local=["client"])
    said = bench(machines, hosts, "proxy", "--cases", "bulk", status=1)
    assert "too few machines: the host list needs [server], on data" in said


@pytest.mark.parametrize(
    ("interface", "hint"),
    [("admin", "admin is in use: it has the address 10.99.0.2"), ("eth7", "no interface eth7")],
)
def test_an_interface_that_is_busy_or_absent_is_refused(machines, interface, hint):
    hosts = machines.host_list(
        machines.entry("node1", NODE_INTERFACES.replace("ens3", interface)), local=()
    )
    assert hint in bench(machines, hosts, "proxy", status=1)


def test_words_files_and_meters_reach_the_machine(machines):
    words = ["two words", "$(id)", "it's", '"; exit 3', "*", "", "line\nbreak"]
    command = script(
        machines,
        f"lab.spawn(node, 'said', 'printf', '[%s]', *{words!r}).wait()",
        "print(lab.log('said').read_text())",
        "(lab.directory / 'note').write_text(str(paths.pipeline('hatcp/proxy.click')))",
        """node.run('sh', '-c', 'test -f "$(cat "$0")"', lab.directory / 'note')""",
        "lab.serve(node, 80, 'iperf3', 'iperf3', '--server', '--port', 80)",
        "print(meters.proc_files(lab.process('iperf3'), 'comm')[0], end='')",
        "print(meters.resident_bytes(lab.process('iperf3')) > 100_000)",
    )
    said = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=60).stdout
    assert said.endswith("".join(f"[{word}]" for word in words) + "\niperf3\nTrue\n")


def test_a_machine_puts_itself_back_when_the_runner_is_killed(machines):
    node = machines.host("node1")
    node.ip("link set eth1 mtu 4000 up")
    node.sysctl("net.ipv4.conf.eth1.arp_ignore", 2)
    before = machines.state()
    command = script(
        machines,
        "node.run('ethtool', '--offload', 'eth0', 'tx', 'off', 'gro', 'off')",
        "lab.serve(node, 80, 'iperf3', 'iperf3', '--server', '--port', 80)",
        "print('ready', lab.directory)",
        "time.sleep(60)",
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        directory = next(line for line in process.stdout if line.startswith("ready")).split()[1]
        listed = [node.has_device(name) for name in ("eth1", "ens3", "eth0", "unlisted", "admin")]
        assert "iperf3" in machines.programs("node1")
        process.send_signal(signal.SIGKILL)
    assert listed == [False, False, True, True, True]
    wait_for("the clean-up", lambda: not {"python3", "iperf3"} & machines.programs("node1"))
    # On its own machine, a killed runner leaves files. ssh's socket may be going just now.
    subprocess.run(
        ["rm", "-rf", directory, *Path("/tmp").glob(f"pawl-ssh{process.pid}-*")], check=True
    )
    assert machines.state() == before
    node.ip("link set eth1 mtu 1500 down")
    node.sysctl("net.ipv4.conf.eth1.arp_ignore", 0)
