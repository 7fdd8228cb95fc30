"""Moving sessions between a cluster's nodes, and what operators see of it."""

# ruff: noqa: F811

import json
import os
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection

import pytest

from failover.network_tools import IPV6
from functions.cluster_rig import MANY, make_cluster  # noqa: F401
from functions.socks_rig import SUCCEEDED, read_reply, request
from metrics.page import Page
from pawl_lab import cluster, nginx, pair, paths
from pawl_lab.control import RefusedError
from pawl_lab.scenarios import socks
from pawl_lab.traffic import ENDLESS
from pawl_lab.waiting import wait_for


def test_sessions_outlive_the_node_that_they_left(make_cluster):
    rig = make_cluster()
    traffic = rig.steady_traffic()
    before = rig.counts("sessions")
    assert before["node1"] > 1
    said = rig.migrate("node1", "node3")
    assert said == f"moved {before['node1']} sessions to 10.78.0.3:7400\n"
    assert rig.counts("sessions") == before | {"node1": 0, "node3": MANY - before["node2"]}
    traffic.wait_fresh_bytes()

    rig.lab.kill("node1")
    rig.settle()
    traffic.wait_fresh_bytes()
    assert rig.counter("sessions", "node3") == MANY - before["node2"]
    # They are replicated where they are now.
    rig.rejoin("node1")
    rig.lose("node3")
    traffic.wait_fresh_bytes()
    rig.finish(traffic)


def test_ipv6_neighbours_stay_in_step(make_cluster):
    """Whichever group holds a session must know its peers, though one node hears their answers."""
    rig = make_cluster(LACP="false", VIP=IPV6)
    traffic = rig.steady_traffic()
    assert {end.connection.family for end in traffic.ends()} == {socket.AF_INET6}
    assert min(rig.counts("sessions").values()) > 0
    rig.gather("node1")
    traffic.wait_fresh_bytes()
    rig.lose("node1")
    traffic.wait_fresh_bytes()
    rig.finish(traffic)


def test_other_functions_run_and_move_unchanged(make_cluster, tmp_path):
    pipeline = tmp_path / "functions.click"
    more = f"SOCKSProxy(ha, PORT {socks.PORT}); L7Balancer(ha, PORT 81, BACKENDS {pair.SERVER}:80);"
    pipeline.write_text(paths.pipeline("hatcp/cluster.click").read_text() + more)
    etc = tmp_path / "etc"
    etc.mkdir()
    (etc / "hosts").write_text(f"{pair.SERVER} {socks.SERVER_NAME}\n")
    (etc / "nsswitch.conf").write_text("hosts: files\n")
    rig = make_cluster(
        start_servers=lambda lab: nginx.start(lab, lab.host("server")),
        LACP="false",
        PIPELINE=pipeline,
        ETC=etc,
    )
    content = os.urandom(20_000)
    (nginx.docroot(rig.lab) / "file").write_bytes(content)

    def connect(port):
        client = stack.enter_context(closing(HTTPConnection(pair.VIP)))
        client.sock = rig.client.call(lambda: socket.create_connection((pair.VIP, port), 30))
        client.auto_open = False
        if port == socks.PORT:
            # Each group has to ask its own node for the name.
            client.sock.sendall(b"\5\1\0" + request(socks.SERVER_NAME, 80))
            with client.sock.makefile("rb") as stream:
                assert (stream.read(2), read_reply(stream)) == (b"\5\0", (SUCCEEDED, pair.VIP))
        return client

    def fetch():
        for client in clients:
            client.request("GET", "/file")
            assert client.getresponse().read() == content

    with ExitStack() as stack:
        clients = [connect(port) for port in (socks.PORT, 81) for _ in range(MANY // 2)]
        fetch()
        rig.gather("node2")
        # A health check is a session too, while it lasts.
        gathered = {"node1": 0, "node2": len(clients), "node3": 0}
        wait_for(f"the sessions {gathered}", lambda: rig.counts("sessions") == gathered)
        rig.lab.kill("node1")
        fetch()
    assert rig.total("divergences") == 0


def test_a_health_check_under_way_does_not_fail_a_migration(make_cluster, tmp_path):
    pipeline = tmp_path / "checks.click"
    more = f"L7Balancer(ha, PORT 81, BACKENDS {pair.SERVER}:81, CHECK http);"
    pipeline.write_text(paths.pipeline("hatcp/cluster.click").read_text() + more)
    rig = make_cluster(NODES=2, LACP="false", PIPELINE=pipeline)
    # It never answers, so each check lasts until the next one starts.
    with rig.server.call(lambda: socket.create_server((pair.SERVER, 81))):
        traffic = rig.steady_traffic()
        wait_for("a check on each node", lambda: rig.total("sessions") == MANY + 2)
        rig.gather("node2")
        gathered = {"node1": 1, "node2": MANY + 1}
        wait_for(f"the sessions {gathered}", lambda: rig.counts("sessions") == gathered)
        assert rig.total("sessions_unmovable") == 0
        traffic.wait_fresh_bytes()


def test_half_of_64_busy_connections_move_without_a_timeout(make_cluster):
    rig = make_cluster(NODES=2, LACP="false")
    rig.slow_down_timers()
    for host in (rig.client, rig.server):
        # Short queues keep a busy machine's round trips below the nodes' own timer.
        host.sysctl("net.ipv4.tcp_wmem", "4096 32768 32768")
        host.sysctl("net.ipv4.tcp_rmem", "4096 65536 65536")
    traffic = rig.traffic(chunk=1 << 14)
    traffic.send(1000)
    traffic.connect(rig.service, 64)
    traffic.wait_delivered()
    rig.gather("node1")
    traffic.send(ENDLESS)
    traffic.wait_fresh_bytes()

    before = cluster.retransmission_timeouts(rig.lab)
    # Starved peers may have nothing in flight during a move, which then proves too little.
    for _ in range(10):
        said = rig.migrate("node1", "node2", "--count", "32")
        assert said == "moved 32 sessions to 10.78.0.2:7400\n"
        assert rig.counts("sessions") == {"node1": 32, "node2": 32}
        for _ in range(2):
            traffic.wait_fresh_bytes()
        if rig.counter("stragglers_forwarded", "node1") > 0:
            break
        rig.gather("node1")
    assert cluster.retransmission_timeouts(rig.lab) == before
    assert rig.counter("stragglers_forwarded", "node1") > 0
    rig.finish(traffic, 64)


def test_rebalancing_evens_out_the_sessions(make_cluster):
    rig = make_cluster(LACP="false")
    traffic = rig.steady_traffic()
    rig.gather("node2")
    assert rig.counts("sessions") == {"node1": 0, "node2": MANY, "node3": 0}
    for node in rig.lab.nodes():
        rig.pawlctl(node, "write", "ha.rebalance", "true")
    traffic.wait("an even load", lambda: set(rig.counts("sessions").values()) == {MANY // 3})
    assert rig.counter("rebalances", "node2") >= 2

    # Without a bond, this is the node that takes all frames from the switch.
    assert rig.address_points_at() == "node1"
    rig.lose("node1")
    traffic.wait_fresh_bytes()
    rig.rejoin("node1")
    rig.finish(traffic)


def test_what_operators_see_and_do(make_cluster):
    rig = make_cluster(LACP="false")
    traffic = rig.steady_traffic()
    nodes, sessions = rig.lab.nodes(), rig.counts("sessions")
    expected = [
        {"address": cluster.sync_address(node), "state": "up", "groups": 1, "sessions": count}
        for node, count in sessions.items()
    ]
    wait_for("the loads", lambda: json.loads(rig.read("members", "node1")) == expected)
    status = rig.status("node1")
    assert [group["role"] for group in status["groups"]] == ["primary", "joining", "replica"]
    assert [group["protected"] for group in status["groups"]] == [True] * 3
    assert status["protected_connections"] == 2 * sessions["node1"]
    assert "10.78.0.3:7400  up" in rig.pawlctl("node1", "status")

    page = Page(rig.pawlctl("node1", "metrics"))
    assert page.protection() == ("primary", 1, 0)
    for group, node in enumerate(nodes):
        assert (
            page.get("hatcp_member_sessions", member=cluster.sync_address(node)) == sessions[node]
        )
        assert page.get("hatcp_group_led", group=str(group)) == (node == "node1")
        assert page.get("hatcp_group_epoch", group=str(group)) == status["groups"][group]["epoch"]

    def remotes(node):
        listed = json.loads(rig.pawlctl(node, "connections", "--json"))["connections"]
        return {connection["remote"] for connection in listed} - {f"{pair.SERVER}:9000"}

    assert {node: len(remotes(node)) for node in nodes} == sessions
    client = min(remotes("node2"))
    assert "moved 1 session to" in rig.migrate("node2", "node1", "--client", client)
    assert client in remotes("node1") - remotes("node2")
    assert "no session with" in rig.migrate("node2", "node1", "--client", client, status=1)
    malformed = ("", "there", "10.78.0.1:7400 0", "10.78.0.1:7400 -1", "10.78.0.1:7400 1 2")
    for handler, value, complaint in (
        *(("migrate", value, "expected a node's") for value in malformed),
        ("migrate", "10.78.0.2:7400", "is this node"),
        ("migrate", "10.78.0.7:7400", "is not in CLUSTER"),
        ("rebalance", "often", "true or false"),
        ("switchover", "10.78.0.1:7400", "chooses its next leader"),
        ("peers", "10.78.0.9:7400", "cannot change"),
    ):
        with pytest.raises(RefusedError, match=complaint):
            rig.lab.control("node2").write(f"ha.{handler}", value.encode())

    rig.pawlctl("node3", "write", "proxy.backend", f"{pair.SERVER}:9001")
    wait_for(
        "the command to reach every group",
        lambda: all(
            rig.lab.control(node).read("proxy.backend").endswith(":9001") for node in nodes
        ),
    )

    rig.pawlctl("node3", "switchover")
    assert rig.status("node3")["state"] == "standby"
    # Spares replace it as a replica too.
    rig.wait_role("node3", "joining")
    assert rig.total("sessions") == MANY
    wait_for("the news", lambda: rig.status("node1")["members"][2]["groups"] == 0)
    assert "serves no group" in rig.migrate("node1", "node3", status=1)
    rig.pawlctl("node3", "switchover", "--end")
    rig.settle()
    rig.finish(traffic)
