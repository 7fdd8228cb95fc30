"""HOOK: the operator's program, which runs when a node's role changes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from failover.network_tools import (
    DUAL_STACK,
    STREAMS,
    VIP6,
    filter_unknown_macs,
    neighbour,
    own_mac,
    start_nodes,
)
from pawl_lab import links, pair
from pawl_lab.host import is_running
from pawl_lab.waiting import wait_for


@pytest.fixture
def hook(tmp_path):
    """Writes a script that runs `body` in the test's directory, with $node set."""

    def write(body, name="hook"):
        file = tmp_path / name
        file.write_text(
            f"#!/bin/sh\ncd '{tmp_path}'\nnode=$(ip netns identify)\nnode=${{node##*-}}\n{body}\n"
        )
        file.chmod(0o755)
        return file

    return write


def lines(file):
    return file.read_text().splitlines() if file.exists() else []


def test_a_cloud_that_moves_addresses_only_by_api(make_rig, hook, tmp_path):
    """The router's table is the cloud's: it sends each virtual address to one node's own."""
    vips = ("10.75.0.100", "fd75::100")
    api = hook(
        '[ "$1" = primary ] || exit 0\n'
        "ip -netns $(cat router) route replace $3 via 10.77.0.${node#node} &&\n"
        "ip -netns $(cat router) route replace $4 via fd77::${node#node}"
    )
    rig = make_rig(
        VIP=f"{vips[0]}/32 {vips[1]}/128",
        ROUTED="true",
        MAC="own",
        PROBE="false",
        HOOK=api,
        NODES=0,
    )
    router = rig.lab.host("router")
    (tmp_path / "router").write_text(router.netns)
    rig.server.ip(f"route add {vips[0]} via {pair.ROUTER}")
    rig.server.sysctl("net.ipv4.conf.all.accept_redirects", 0)
    rig.server.sysctl("net.ipv4.conf.eth0.accept_redirects", 0)
    filtered = filter_unknown_macs(rig)
    start_nodes(rig)
    wait_for("the first route", lambda: router.run("ip", "-6", "route", "show", vips[1]))
    traffic = rig.busy_traffic(STREAMS // 2)
    traffic.connect((vips[1], 80), STREAMS // 2)
    rig.survive_power_off(traffic, STREAMS)
    assert "via 10.77.0.2 " in router.run("ip", "route", "show", vips[0])
    assert (filtered.packets(), rig.counter("hook_failures")) == (0, 0)


def test_it_hears_of_each_role_and_its_path_stays_text(make_rig, hook, tmp_path):
    name = "a hook; touch $(touch x) `touch y` 'z', $HOME"
    rig = make_rig(VIP=DUAL_STACK, HOOK=hook('printf "%s|" "$@" >> $node; echo >> $node', name))

    def wait_told(node, role):
        expected = [f"{role}|{rig.read('epoch', node)}|{pair.VIP}|{VIP6}|"]
        log = tmp_path / node
        wait_for(f"{expected}", lambda: lines(log)[-1:] == expected, detail=lambda: lines(log))

    wait_told("node1", "primary")
    wait_told("node2", "replica")
    rig.power_off_primary()
    wait_told("node2", "primary")
    told = lines(tmp_path / "node2")
    assert len(set(told)) == len(told) == rig.counter("hook_runs")
    assert {file.name for file in tmp_path.iterdir()} == {name, "node1", "node2"}


def test_a_primary_that_does_not_serve_leaves_the_address_alone(make_rig, hook, tmp_path):
    rig = make_rig(HOOK=hook('echo "$1" >> $node'), STRICT="true", NODES=1)
    wait_for("the first run", lambda: lines(tmp_path / "node1"))
    rig.wait_heartbeats("node1")
    assert (rig.read("role"), rig.read("serving")) == ("primary", "false")
    assert lines(tmp_path / "node1") == ["joining"]
    rig.lab.start("node2")
    wait_for("the next run", lambda: lines(tmp_path / "node1") == ["joining", "primary"])


def test_the_winner_of_a_split_takes_the_address_back(make_rig, hook, tmp_path):
    """Even if the loser steps down before the winner has heard that it was a primary."""
    rig = make_rig(HOOK=hook('[ "$1" != primary ] || echo $node $2 >> claims'), MAC="own")
    links.cut(rig.lab, "node2", "partition")
    claims = tmp_path / "claims"
    wait_for("both to claim", lambda: {"node1 2", "node2 2"} <= set(lines(claims)))
    rig.wait_heartbeats("node1")
    claims.unlink()
    loser = own_mac(rig, "node2")
    rig.client.ip(f"neighbour replace {pair.VIP} dev eth0 lladdr {loser} nud reachable")

    unheard = rig.drop('iifname { "node2.eth0", "node2.eth1" }')
    links.mend(rig.lab, "node2")
    rig.wait_logged("node2", "stepping down")
    assert (lines(claims), neighbour(rig.client, pair.VIP)["lladdr"]) == ([], loser)
    unheard.remove()
    wait_for("the winner's claim", lambda: set(lines(claims)) == {"node1 2"})
    wait_for("its announcement", lambda: rig.address_points_at() == "node1")


def test_one_that_hangs_stalls_no_traffic_and_ends_with_the_node(make_rig, hook, tmp_path):
    rig = make_rig(HOOK=hook("sleep 600 & echo $! >> $node; wait"), HOOK_TIMEOUT="600s")
    wait_for("the hook", lambda: lines(tmp_path / "node2"))
    rig.survive_power_off(rig.busy_traffic(STREAMS), STREAMS)
    (sleeper,) = lines(tmp_path / "node2")
    assert is_running(sleeper)
    for pid in rig.lab.host("node2").processes():
        if Path(f"/proc/{pid}/comm").read_text() == "pawl\n":
            os.kill(pid, signal.SIGTERM)
    wait_for("the hook's child to end", lambda: not is_running(sleeper))


def test_one_that_overruns_is_killed_with_its_children(make_rig, hook, tmp_path):
    body = "[ -e child ] && exit 0\nsleep 600 & echo $! > child; echo no answer; wait"
    rig = make_rig(HOOK=hook(body), HOOK_TIMEOUT="1s", NODES=1)
    rig.wait_logged("node1", "ran for too long, and was killed: no answer")
    wait_for("the hook's child to end", lambda: not is_running(*lines(tmp_path / "child")))
    wait_for("another run", lambda: rig.counter("hook_runs") >= 2)


def test_one_that_fails_is_tried_until_it_succeeds(make_rig, hook, tmp_path):
    body = (
        '[ -e repaired ] && exec touch "$node-$1"\n'
        "head -c 1000000 /dev/zero\n"
        r"printf 'denied\nha: forged\033[0m\n' >&2; exit 3"
    )
    rig = make_rig(HOOK=hook(body))
    rig.survive_power_off(rig.busy_traffic(STREAMS), STREAMS)
    failure = f"the hook for primary in epoch {rig.read('epoch')} exited with status 3"
    rig.wait_logged("node2", failure)
    last = [line for line in lines(rig.lab.log("node2")) if failure in line][-1]
    assert last.endswith("denied ha: forged [0m")
    assert len(last) < 600
    assert rig.counter("hook_failures") > 0
    (tmp_path / "repaired").touch()
    wait_for("a run that succeeds", (tmp_path / "node2-primary").exists)


def test_it_inherits_neither_sockets_nor_a_real_time_priority(make_rig, hook, tmp_path):
    """At the node's own priority, a hook that spins would keep the node off its core."""
    rig = make_rig(HOOK=hook("{ ls -l /proc/$$/fd; chrt -p $$; } > draft; mv draft seen"), NODES=0)
    command = rig.lab.plan.hosts["node1"].command
    if subprocess.run(["chrt", "--fifo", "1", "true"], timeout=30).returncode:
        pytest.skip("this machine allows no real-time priority")
    rig.lab.spawn(rig.lab.host("node1"), "node1", "chrt", "--fifo", 1, *command)
    wait_for("the hook", (tmp_path / "seen").exists)
    seen = (tmp_path / "seen").read_text()
    assert "SCHED_OTHER" in seen
    assert "socket:" not in seen
