"""Three nodes behind Open vSwitch's LACP bond."""

# ruff: noqa: F811

import json
import os
import re
import signal
from contextlib import ExitStack

import pytest

from failover.rig import wait_all_reset
from functions.cluster_rig import MANY, make_cluster  # noqa: F401
from functions.web_load import DOWNLOAD, WRK_CONNECTIONS, Load
from pawl_lab import cluster, nginx, pair, paths
from pawl_lab.transfers import CURL
from pawl_lab.waiting import wait_for
from support.click_package import click_package  # noqa: F401
from support.dpdk import assert_polls

NODES = ("node1", "node2", "node3")


def stop_cleanly(rig, node):
    pid = rig.lab.process(node).pid
    os.kill(pid, signal.SIGTERM)
    wait_for(f"{node} to stop", lambda: pid not in rig.lab.host(node).processes())


def lacp_of_switch(rig):
    """What it says of each member."""
    shown = cluster.switch(rig.lab).appctl("lacp/show", cluster.BOND)
    assert "status: active negotiated" in shown
    members = {}
    for section in re.split(r"^member: ", shown, flags=re.M)[1:]:
        lines = (line.strip().partition(": ") for line in section.splitlines())
        facts = {name: value for name, _, value in lines}
        members[section.partition(".")[0]] = facts
    return members


def test_the_switch_sees_one_partner_and_frames_reach_their_owners(make_cluster):
    rig = make_cluster()
    rig.wait_bonded(*NODES)
    agreed = "activity timeout aggregation synchronized collecting distributing"
    wait_for(
        "the switch to hear the last state",
        lambda: all(facts["partner state"] == agreed for facts in lacp_of_switch(rig).values()),
        detail=lambda: lacp_of_switch(rig),
    )
    members = lacp_of_switch(rig)
    assert set(members) == set(NODES)
    for number, node in enumerate(NODES, 1):
        seen, said = members[node], rig.status(node)["lacp"]
        assert seen[f"{node}.eth0"] == "current attached"
        assert (seen["partner key"], seen["partner port_id"]) == ("1", str(number))
        assert (said["state"], said["partner_system"]) == ("distributing", seen["actor sys_id"])

    traffic = rig.steady_traffic()
    (neighbour,) = json.loads(rig.client.run("ip", "-j", "neighbour", "show", pair.VIP))
    assert {facts["partner sys_id"] for facts in members.values()} == {neighbour["lladdr"]}
    passed = rig.counts("frames_passed")
    # Far more than ARP accounts for.
    traffic.wait(
        "every node to pass frames on",
        lambda: all(
            count > passed[node] + 500 for node, count in rig.counts("frames_passed").items()
        ),
    )
    assert rig.total("sessions") == MANY
    rig.finish(traffic)


def test_curl_and_wrk_across_the_loss_and_return_of_each_node(make_cluster, tmp_path):
    pipeline = tmp_path / "two-ports.click"
    second_port = f"TCPProxy(ha, PORT 443, BACKEND {pair.SERVER}:443);\n"
    pipeline.write_text(paths.pipeline("hatcp/cluster.click").read_text() + second_port)
    rig = make_cluster(PIPELINE=pipeline, BACKEND=f"{pair.SERVER}:80")
    nginx.start(rig.lab, rig.server, nginx.tls_directives(rig.lab, f"IP:{pair.VIP}"))
    rig.curl = (*CURL, "--cacert", nginx.certificate(rig.lab))
    content = os.urandom(DOWNLOAD)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)
    (nginx.docroot(rig.lab) / "small").write_bytes(content[:5000])

    def advance():
        for load in loads:
            load.advance()

    with ExitStack() as stack:
        loads = [Load(rig, stack, scheme, content) for scheme in ("http", "https")]
        advance()
        sessions = 2 * (WRK_CONNECTIONS + 2)
        wait_for("all the clients", lambda: rig.total("sessions") == sessions)
        accepted = rig.total("accepted")
        for node in NODES:
            # With so few, the hash may have given it none.
            if rig.counter("sessions", node) == 0:
                rig.gather(node)
            rig.lose(node)
            advance()
            rig.rejoin(node)
            rig.wait_bonded(*NODES)
            advance()
        assert (rig.total("sessions"), rig.total("accepted")) == (sessions, accepted)
        assert rig.resets() == {"client": 0, "server": 0}
        for load in loads:
            load.stop_wrk()
        for load in loads:
            load.finish()


def test_load_falls_from_one_node_to_three(make_cluster):
    rig = make_cluster()
    for node in NODES[1:]:
        rig.lab.kill(node)
        rig.settle()
    traffic = rig.steady_traffic(2 * MANY)
    assert rig.counts("sessions") == {"node1": 2 * MANY}
    assert rig.read("protected", "node1") == "false"

    for node in NODES[1:]:
        rig.lab.start(node, wait=False)
    rig.settle()
    before = rig.counts("bytes_received")
    for _ in range(10):
        traffic.wait_fresh_bytes()
    payloads = [count - before[node] for node, count in rig.counts("bytes_received").items()]
    for loads in (payloads, list(rig.counts("sessions").values())):
        assert 0 < min(loads) <= max(loads) < 0.6 * sum(loads)
    rig.finish(traffic, 2 * MANY)


@pytest.mark.parametrize("count", [1, 5])
def test_other_sizes(make_cluster, count):
    """A bond of one is an individual link, and of five nodes none is in every group."""
    rig = make_cluster(NODES=count)
    traffic = rig.steady_traffic()
    if count > 1:
        assert rig.status("node1")["groups"][1]["role"] == "none"
        sessions = rig.counts("sessions")
        rig.lose(max(sessions, key=sessions.get))
    rig.finish(traffic)


def leave_and_return(rig, node):
    """Its link stays up, so only LACP can tell the switch."""
    traffic = rig.steady_traffic()
    assert "on standby" in rig.pawlctl(node, "switchover")
    assert rig.counter("sessions", node) == 0
    stop_cleanly(rig, node)
    wait_for("the switch to drop it", lambda: node not in rig.bonded())
    # After a timeout, the switch would still have it as collecting and distributing.
    assert lacp_of_switch(rig)[node]["partner state"] == "activity timeout aggregation"
    traffic.wait_fresh_bytes()
    rig.rejoin(node)
    rig.wait_bonded(*NODES)
    rig.finish(traffic)


def test_a_node_that_stops_leaves_the_bond_at_once(make_cluster):
    leave_and_return(make_cluster(), "node2")


def test_the_same_on_a_dpdk_port(make_cluster):
    rig = make_cluster(DEVICE="memif")
    assert_polls(rig.lab, "memif")
    leave_and_return(rig, "node1")


def test_the_same_on_real_click(make_cluster, click_package):
    rig = make_cluster(**click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    leave_and_return(rig, "node1")


def test_a_power_off_on_real_click(make_cluster, click_package):
    rig = make_cluster(**click_package.settings)
    click_package.assert_runs_nodes(rig.lab)
    traffic = rig.steady_traffic()
    rig.lose("node2")
    traffic.wait_fresh_bytes()
    rig.finish(traffic)


def test_without_a_replica_the_connections_die(make_cluster):
    """The control: the same power-off, but the other node starts only afterwards."""
    rig = make_cluster(NODES=2)
    rig.lab.kill("node1")
    rig.settle()
    traffic = rig.steady_traffic()
    assert (rig.counts("sessions"), rig.read("protected", "node2")) == ({"node2": MANY}, "false")
    rig.lab.kill("node2")
    rig.rejoin("node1")
    wait_all_reset(traffic)
    assert min(rig.resets().values()) >= MANY


@pytest.mark.parametrize("witness", ["true", "false"])
def test_a_node_without_its_sync_link_leaves_the_bond(make_cluster, witness):
    rig = make_cluster(WITNESS=witness)
    traffic = rig.steady_traffic()
    assert rig.counter("sessions", "node3") > 0
    sync_port = rig.lab.port("node3", "eth1")
    rig.switch.ip(f"link set dev {sync_port} down")
    rig.wait_bonded("node1", "node2")
    assert rig.read("lacp", "node3") == "held"
    assert rig.status("node3")["sync_link"] == "down"
    traffic.wait_fresh_bytes()
    rig.switch.ip(f"link set dev {sync_port} up")
    rig.settle()
    rig.wait_bonded(*NODES)
    rig.finish(traffic)


def test_a_new_node_with_other_settings_keeps_out_of_the_bond(make_cluster):
    rig = make_cluster(NODES=2)
    # It would deal flows out differently.
    rig.restart("node2", CLUSTER=" ".join(map(cluster.sync_address, ("node2", "node1"))))
    rig.wait_logged("node2", "another CLUSTER")
    heard = rig.counter("lacp_received", "node2")
    wait_for("more LACP", lambda: rig.counter("lacp_received", "node2") > heard + 1)
    assert (rig.read("lacp", "node2"), rig.bonded()) == ("held", {"node1"})
