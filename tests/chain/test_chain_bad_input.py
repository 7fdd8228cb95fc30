"""Bad input is dropped and counted, and the copies still agree. Bad settings are refused."""

import socket

import pytest

from chain.rig import RING_FRAMES, RING_TYPE
from pawl_lab import LabError, chain
from pawl_lab.flows import PORT
from pawl_lab.waiting import wait_for

RING = RING_TYPE.to_bytes(2)
RING_HEADER, FULL_FRAME = 24, 1514
UDP_SEGMENT = 103


def test_a_ring_frame_from_outside_is_not_believed(make_rig):
    # A bump in the wire lets every type of frame reach the edge. These are even sealed rightly.
    rig = make_rig(N=2, BUMP="true", SPARES=0)
    capture = rig.capture()
    flows = rig.flows(size=100)
    flows.open(3)
    flows.echo()
    frame = next(one for one in capture.sent_by(f"{rig.ring[0]}.eth2") if one[12:14] == RING)
    tagged = frame[:12] + bytes.fromhex("81000005") + frame[12:]

    for position, host in enumerate((rig.client, rig.server)):
        link = rig.link_socket(host)
        link.send(frame)
        link.send(tagged)
        rig.wait_counter(position, "ha.forged_drops", 2)
    flows.check_mappings()
    rig.wait_settled()
    for port in (f"{rig.ring[0]}.eth0", f"{rig.ring[1]}.eth1"):
        assert RING not in {one[12:14] for one in capture.sent_by(port)}


def test_a_damaged_trailer(make_rig):
    rig = make_rig(SPARES=0)
    capture, flows = rig.capture(), rig.flows()
    # The switch keeps back a new flow's first packet.
    kept_back = rig.switch_rules(f"{RING_FRAMES} meta length > 1500 counter drop")
    flows.open()
    wait_for("the frame", kept_back.packets)
    kept_back.remove()
    frame = max(capture.sent_by(f"{rig.ring[0]}.eth2"), key=len)

    link = rig.link_socket(rig.lab.host(rig.ring[0]), "eth2")
    trailer = range(RING_HEADER + FULL_FRAME, len(frame))
    assert len(trailer) > 30
    for at in trailer:
        link.send(frame[:at] + bytes([frame[at] ^ 1]) + frame[at + 1 :])
    link.send(frame[:-1])
    rig.wait_counter(1, "ha.damaged_drops", len(trailer) + 1)
    rig.wait_settled()
    assert rig.counter(1, "monitor.count") == 0

    link.send(frame)
    wait_for("the undamaged frame's answer", flows.answered)
    rig.wait_settled()


def test_a_full_table(make_rig, edited):
    rig = make_rig(PIPELINE=edited("ch-rec.click", "deny all", "deny all, CAPACITY 20"))
    flows = rig.flows()
    flows.open(20)
    flows.echo()
    flows.open(15)
    rig.wait_counter(0, "firewall.overflows", 15)
    rig.wait_settled()

    rig.lab.kill(rig.ring[0])
    chain.recover(rig.lab)
    flows.open(5)
    rig.wait_counter(0, "firewall.overflows", 5)
    flows.echo(range(20))
    assert sorted(flows.mappings) == list(range(20))
    rig.wait_settled()


def test_a_full_buffer(make_rig, edited):
    edge = "FTCEdge($node, $side"
    rig = make_rig(PIPELINE=edited("node.click", edge, f"{edge}, CAPACITY 4"), SPARES=0)
    flows = rig.flows()

    def overflowed():
        # One write becomes 60 packets, which all wait for the new flow's state.
        with rig.client.open_socket(kind=socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.SOL_UDP, UDP_SEGMENT, 100)
            sender.sendto(bytes(6000), (rig.address, PORT + 1))
        return rig.counter(2, "outside/edge.full_drops") > 0

    wait_for("the buffer to overflow", overflowed)
    flows.open(10)
    flows.check_mappings()
    rig.check_monitor(1)
    rig.wait_settled()


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"RING_MTU": 1627}, "ip link set eth2 mtu 1628"),
        ({"FAILURES": 5}, "at most 4 failures: lower FAILURES"),
        ({"N": 9}, "MIDDLEBOXES must be from 1 to 8"),
        ({"BUMP": "true"}, "BUMP is for PIPELINE=ch-n"),
    ],
)
def test_impossible_settings_are_refused_with_the_remedy(make_rig, settings, remedy):
    with pytest.raises(LabError, match=remedy):
        make_rig(**settings)


def test_a_ring_too_short_for_its_failures_is_refused(make_rig):
    rig = make_rig(N=1, FAILURES=2, SPARES=0)
    rig.lab.set_ring(rig.ring[:2])
    with pytest.raises(LabError, match="3 nodes"):
        chain.recover(rig.lab)
