"""A replica that sees the peers' packets uses those that the dead primary never logged."""

import pytest

from failover.rig import FEW, retransmissions, unacknowledged


def send_during_the_outage(rig):
    traffic = rig.idle_traffic(FEW)
    # Nagle's algorithm would keep a write back until after the outage.
    traffic.wait("the delayed ACKs", lambda: not any(map(unacknowledged, traffic.ends())))
    # Ending its process can take a busy machine longer than the outage lasts.
    rig.lab.unplug(rig.lab.host("node1"))
    traffic.send(1000)
    traffic.wait("the writes", lambda: not any(end.owed for end in traffic.ends()))
    assert rig.lab.role("node2") == "replica"
    rig.lab.kill("node1")
    rig.wait_successor()
    traffic.wait_delivered()
    return traffic


@pytest.mark.parametrize("shards", [1, 2])
def test_no_peer_retransmits(make_rig, shards):
    rig = make_rig(SNOOP="true", TIMEOUT="1s", THREADS=shards, SHARDS=shards)
    rig.slow_down_timers()
    traffic = send_during_the_outage(rig)
    assert retransmissions(traffic) == 0
    assert rig.counter("frames_snooped") >= 2 * FEW
    rig.finish(traffic, FEW)


def test_without_snooping_every_peer_retransmits(make_rig):
    """The control: the switch mirrors all the same."""
    rig = make_rig(MIRROR="true", TIMEOUT="1s")
    traffic = send_during_the_outage(rig)
    assert retransmissions(traffic) >= 2 * FEW
    assert rig.counter("frames_snooped") == 0
    rig.finish(traffic, FEW)


def test_saturated(make_rig):
    rig = make_rig(SNOOP="true")
    traffic = rig.busy_traffic()
    rig.survive_power_off(traffic)
    assert rig.counter("frames_snooped") > 0
