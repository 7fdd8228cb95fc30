"""A planned handover loses no packet, and is refused unless the peer can take it."""

import json

import pytest

from failover.rig import CONNECTIONS, FEW, SERVICE, retransmissions, sync_address, unacknowledged
from pawl_lab import links
from pawl_lab.rules import Rules


def duplicates_received(host):
    counters = json.loads(host.run("nstat", "--json", "--ignore", "--noupdate", "--zeros"))
    return counters["kernel"]["TcpExtTCPDSACKOldSent"]


@pytest.mark.parametrize("settings", [{}, {"SNOOP": "true"}], ids=["plain", "mirrored"])
def test_back_and_forth_loses_no_packet(make_rig, settings):
    rig = make_rig(**settings)
    rig.slow_down_timers()
    traffic = rig.steady_traffic()
    rounds = 10
    for _ in range(rounds):
        old = rig.switch_over()
        assert rig.lab.role(old) == "replica"
        traffic.wait_fresh_bytes()
    traffic.send(0)
    traffic.wait_delivered()
    assert retransmissions(traffic) == 0
    # The proxy's timers may fire early on a busy machine, and then the peer gets both copies.
    assert rig.counter("retransmits") <= sum(map(duplicates_received, (rig.client, rig.server)))
    for node in rig.lab.nodes():
        counters = rig.status(node)["counters"]
        assert [counters[name] for name in ("switchovers", "takeovers", "joins")] == [rounds, 0, 1]
    rig.finish(traffic, FEW)


def test_frames_that_still_reach_the_old_primary_are_forwarded(rig):
    """This switch never learns that the address has moved."""
    rig.slow_down_timers()
    traffic = rig.steady_traffic()
    rig.switch.ip("link set dev node2.eth0 type bridge_slave learning off")
    rig.switch_over()
    traffic.wait_fresh_bytes()
    assert rig.address_points_at() == "node1"
    assert rig.counter("frames_forwarded", "node1") >= 2 * FEW
    rig.switch.ip("link set dev node2.eth0 type bridge_slave learning on")
    rig.recovers(traffic)
    assert retransmissions(traffic) == 0
    rig.finish(traffic, FEW)


def test_mirrored_frames_that_the_old_primary_never_reads_are_not_lost(make_rig):
    """It forwards for a short time only, which a starved node may spend waiting for a core."""
    rig = make_rig(SNOOP="true", TIMEOUT="5s")
    rig.slow_down_timers()
    traffic = rig.idle_traffic(FEW)
    traffic.wait("the delayed ACKs", lambda: not any(map(unacknowledged, traffic.ends())))
    rule = 'oifname "node1.eth0" meta l4proto tcp counter drop'
    unread = Rules(rig.switch, "bridge unread", ["forward"], rule)
    traffic.send(1000)
    traffic.wait("the writes", lambda: unread.packets() >= 2 * FEW)
    rig.switch_over()
    unread.remove()
    traffic.wait_delivered()
    assert retransmissions(traffic) == 0
    rig.finish(traffic, FEW)


def test_saturated_and_opening(rig):
    """The old primary is a replica at once, and good for a takeover."""
    traffic = rig.busy_traffic()
    traffic.connect(SERVICE, FEW)
    rig.switch_over()
    rig.settle()
    rig.survive_power_off(traffic, CONNECTIONS + FEW)


def test_to_a_named_peer(make_rig):
    rig = make_rig(REPLICAS=2)
    rig.settle()
    traffic = rig.steady_traffic()
    for node in ("node3", "node2", "node3"):
        rig.switch_over("--to", sync_address(node))
        rig.recovers(traffic)
        assert rig.primary == node
    rig.switch_over()
    rig.recovers(traffic)
    assert rig.primary == "node1", "it has the highest priority"
    assert [rig.counter("replicas_lost", node) for node in rig.lab.nodes()] == [0, 0, 0]
    rig.finish(traffic, FEW)


def test_refusals_change_nothing(rig):
    traffic = rig.steady_traffic()

    def refusal(node, *options):
        reason = rig.pawlctl(node, "switchover", *options, status=1)
        traffic.wait_fresh_bytes()
        assert rig.lab.role("node1") == "primary"
        return reason

    assert "not the primary" in refusal("node2")
    assert "10.78.0.9:7400 is not in PEER" in refusal("node1", "--to", "10.78.0.9:7400")
    assert "expected [snapshot] [ADDRESS:PORT]" in refusal("node1", "--to", "no:where")

    links.cut(rig.lab, "node2", "carrier", "data")
    traffic.wait("the cut to be noticed", lambda: rig.read("protected") == "false")
    assert "no working data link" in refusal("node1")
    links.mend(rig.lab, "node2")
    rig.recovers(traffic)

    log = rig.drop('iifname "node1.eth1" meta length > 1000')
    traffic.wait("the replica to be dropped", lambda: rig.counter("replicas_lost") > 0)
    assert "not in sync" in refusal("node1")
    log.remove()

    rig.lab.kill("node2")
    traffic.wait("silence", lambda: rig.status()["peers"][0]["state"] == "silent")
    assert "no peer is in sync" in refusal("node1")
    assert rig.counter("switchovers") == 0
    rig.finish(traffic, FEW)


def test_successor_that_stops_during_the_handover(make_rig):
    rig = make_rig(TIMEOUT="1s")
    traffic = rig.steady_traffic()
    rig.lab.pause("node2")
    rig.lab.control("node1").write("ha.switchover", b"")
    traffic.wait("the failure", lambda: rig.read("switchover").startswith("failed"))
    traffic.wait_fresh_bytes()
    rig.lab.resume("node2")
    rig.recovers(traffic)
    assert rig.primary == "node1"
    rig.finish(traffic, FEW)
