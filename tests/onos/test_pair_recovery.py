"""A pair's nodes fail under real traffic, and ONOS protects it again with no operator."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from onos.pair_rig import CONNECTIONS, PAIR
from onos.rig import HOSTS, wait_cut_off
from pawl_lab.lab import SWITCH
from pawl_lab.orchestrated import lacks
from pawl_lab.rules import Rules
from pawl_lab.waiting import wait_for

# The odd hosts are on the first switch, with the client and the server.
NEAR, FAR = ["node1", "node3", "node5"], ["node2", "node4"]


def kinds(events):
    return [event["kind"] for event in events]


def moves(events):
    return [(move["from"], move["to"]) for event in events for move in event["moves"]]


@contextmanager
def link_down(host, device):
    host.ip(f"link set dev {device} down")
    try:
        yield
    finally:
        host.ip(f"link set dev {device} up")


@pytest.mark.parametrize("threads", [1, 2])
def test_two_power_offs_unattended(pair, site, threads):
    """After the POST, ONOS is only read. The connections end on neither of their first hosts."""
    traffic = pair.start(threads=threads)
    first, dead = pair.hosts(), []
    for _ in range(2):
        with pair.events("recovered") as events:
            with pair.losing_primary(traffic) as (primary, replica):
                pair.lab.kill(primary)
            dead.append(primary)
            site.wait_protected(without=tuple(dead))
        successor, fresh = pair.hosts()
        assert successor == replica
        assert kinds(events) == ["switched", "recovered"]
        assert moves(events) == [(primary, fresh)]
        assert pair.counter(fresh, "connections") == 2 * CONNECTIONS
    assert tuple(dead) == first
    assert site.lab.control(fresh).status()["shards"] == threads
    pair.finish(traffic)


def test_the_replica_is_powered_off(pair, site):
    traffic = pair.start()
    primary, replica = pair.hosts()
    pair.lab.kill(replica)
    site.wait_protected(without=(replica,))
    assert pair.hosts()[0] == primary
    assert pair.counter(primary, "replicas_lost") == 1
    pair.finish(traffic)


def test_with_no_spare(pair, site):
    traffic = pair.start()
    spares = pair.all_spares()
    for spare in spares:
        pair.lab.kill(spare)

    with pair.losing_primary(traffic) as (restarted, survivor):
        killed = pair.node(restarted)
        os.kill(killed.pid, signal.SIGKILL)
    site.wait_protected(without=(killed.id,))
    assert pair.hosts() == (survivor, restarted)

    with pair.losing_primary(traffic):
        pair.lab.kill(survivor)
    status = pair.wait_state("no-spare")
    assert f"{restarted} is primary" in status["reason"]
    assert (status["spares"], pair.read(restarted, "protected")) == ([], "false")
    pair.lab.start(spares[0])
    site.wait_protected(without=(survivor,))
    pair.finish(traffic)


def test_a_hung_host_is_cut_off(pair, site):
    traffic = pair.start()
    with pair.losing_primary(traffic) as (hung, successor):
        node = pair.node(hung).pid
        pair.lab.pause(hung)
    site.wait_protected(without=(hung,))
    wait_cut_off(site, hung)
    pair.lab.resume(hung)
    wait_for("the old node to be stopped", lambda: not Path(f"/proc/{node}").exists())
    site.wait_pair("to have its spare back", lambda now: hung in now["spares"])
    assert pair.hosts()[0] == successor
    pair.finish(traffic)


def test_the_primary_loses_its_link(pair, site):
    traffic = pair.start()
    primary, replica = pair.hosts()
    with link_down(pair.lab.host(primary), "eth0"):
        site.wait_protected(without=(primary,))
        assert pair.hosts()[0] == replica
        wait_for("the old node to be stopped", lambda: pair.lab.agent_nodes(primary) == [])
        traffic.wait_fresh_bytes()
    pair.finish(traffic)


def test_the_primary_is_behind_a_trunk_that_fails(pair, site):
    traffic = pair.start(hosts=[FAR[0], NEAR[0]])
    assert pair.hosts() == (FAR[0], NEAR[0])
    near, far = site.switches
    with link_down(near.host, far.name):
        site.wait_protected(without=tuple(FAR))
        assert pair.hosts()[0] == NEAR[0]
        traffic.wait_fresh_bytes()
    pair.finish(traffic)


def test_a_node_outlives_its_agent(pair, site):
    traffic = pair.start()
    _, replica = pair.hosts()
    before, node = pair.status(), pair.node(replica).pid
    for pid in set(pair.lab.host(replica).processes()) - {node}:
        os.kill(pid, signal.SIGKILL)
    status = site.wait_pair("to miss the agent", lambda now: now["nodes"][1]["role"] == "silent")
    assert status["state"] == "protected"
    traffic.wait_fresh_bytes()

    pair.lab.spawn(pair.lab.host(replica), replica, *pair.lab.plan.hosts[replica].command)
    site.wait_pair("to be as before", lambda now: now["nodes"] == before["nodes"])
    assert pair.node(replica).pid == node
    pair.finish(traffic)


def test_a_takeover_while_onos_is_down(pair, site):
    traffic = pair.start(hosts=NEAR)
    with pair.losing_primary(traffic) as (primary, replica):
        site.onos.kill()
        pair.lab.kill(primary)
    site.onos.start()
    site.wait_protected(without=(primary,))
    assert pair.hosts()[0] == replica
    pair.finish(traffic)


def test_the_primary_is_powered_off_before_the_new_node_has_joined(pair, site):
    traffic = pair.start()
    primary, replica = pair.hosts()
    rule = f"ip saddr {HOSTS} meta l4proto udp counter drop"
    sync_cut = Rules(pair.lab.host(SWITCH), "bridge hold", ["prerouting"], rule)
    pair.stack.callback(sync_cut.remove)
    pair.lab.kill(replica)
    status = site.wait_pair("to have a new node", lambda now: lacks(now, (replica,)))
    (fresh,) = {node["host"] for node in status["nodes"]} - {primary}
    wait_for("it to start", lambda: pair.lab.agent_nodes(fresh))
    traffic.wait_fresh_bytes()
    assert pair.read(fresh, "role") == "joining"

    with pair.events("recovered") as events:
        pair.lab.kill(primary)
        sync_cut.remove()
    assert kinds(events) == ["lost", "recovered"]
    assert f"before {fresh} had joined" in events[0]["message"]
    ends = traffic.ends()
    wait_for("every end to be reset", lambda: all(end.error for end in ends), 60, traffic.summary)
    assert not [end.error for end in ends if "wrong bytes" in end.error]


def test_both_are_powered_off(pair, site):
    site.deploy_pair(PAIR)
    dead = pair.hosts()
    with pair.events("recovered") as events:
        # Neither can be replaced before the other has died.
        for name in dead:
            pair.lab.pause(name)
        for name in dead:
            pair.lab.kill(name)
    assert "lost" in kinds(events)
    site.wait_protected(without=dead)
    pair.finish(pair.load())
