"""Nodes on a tagged link, with the client and the server on access ports of the same VLAN."""

import subprocess

import pytest

from failover.network_tools import (
    DUAL_STACK,
    NODE_PORTS,
    STREAMS,
    VIP6,
    VLAN,
    finish_frames_in_the_switch,
    move_to_access_ports,
)
from pawl_lab import pair
from pawl_lab.waiting import wait_for


@pytest.mark.parametrize(("mac", "offloads"), [("virtual", False), ("own", True)])
def test_power_off(make_rig, mac, offloads):
    rig = make_rig(VIP=DUAL_STACK, VLAN=VLAN, MAC=mac)
    move_to_access_ports(rig)
    if not offloads:
        finish_frames_in_the_switch(rig)
        rig.switch.run("ethtool", "--offload", "tagger.eth0", "tx", "off")
    # The hosts' own kernels send ICMPv6 without a tag.
    ours = ("meta protocol { arp, 0x88b5 }", "meta l4proto tcp")
    untagged, from_client = (
        rig.count(*(f"iifname {ports} ether type != vlan {kind}" for kind in ours))
        for ports in (NODE_PORTS, '"client.eth0"')
    )
    tagged = rig.count(f"iifname {NODE_PORTS} vlan id {VLAN} meta l4proto tcp")
    traffic = rig.busy_traffic(STREAMS // 2)
    traffic.connect((VIP6, 80), STREAMS // 2)
    rig.survive_power_off(traffic, STREAMS)
    assert tagged.packets() > 0
    assert untagged.packets() == 0 < from_client.packets()
    assert rig.counter("bad_checksums") == 0


@pytest.mark.parametrize("vlan", [0, VLAN + 1])
def test_another_vlan_gets_no_answer(make_rig, vlan):
    rig = make_rig(VLAN=vlan, NODES=1)
    move_to_access_ports(rig)
    answers = rig.count(f"iifname {NODE_PORTS} arp operation reply")
    dropped = rig.counter("other_vlan_frames")
    command = rig.client.command("ping", "-c1", "-W0.2", pair.VIP)
    assert subprocess.run(command, capture_output=True, timeout=30).returncode == 1
    wait_for("the request to be counted", lambda: rig.counter("other_vlan_frames") > dropped)
    assert answers.packets() == 0
