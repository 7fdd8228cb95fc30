"""A chain as a bump in the wire."""

import json
import signal

import pytest

from pawl_lab import chain
from pawl_lab.waiting import wait_for

EXPERIMENTAL = bytes.fromhex("88b5")


def mac_of(host):
    return json.loads(host.run("ip", "-json", "link", "show", "eth0"))[0]["address"]


def port_of(rig, bridge, mac):
    """Where the switch believes a station to be."""
    entries = json.loads(rig.switch.run("bridge", "-json", "fdb", "show", "br", bridge))
    return next((entry["ifname"] for entry in entries if entry["mac"] == mac), None)


def test_ipv6_survives_each_node(make_rig):
    rig = make_rig(N=2, BUMP="true")
    load = rig.load(chain.BUMP_SERVER6)
    rig.wait_large_frames(0, "inside")
    for position in range(2):
        rig.replace(load, position)
    assert {host for (host, *_), *_ in load.udp.mappings.values()} == {chain.BUMP_CLIENT6}
    rig.finish(load)


@pytest.mark.parametrize("tags", ["", "8100a005", "88a80064 81000005"])
def test_frames_of_any_type_cross_unchanged(make_rig, tags):
    rig = make_rig(N=2, BUMP="true", SPARES=0)
    ends = [rig.link_socket(host) for host in (rig.client, rig.server)]
    ports = [f"{rig.ring[1]}.eth1", f"{rig.ring[0]}.eth0"]
    for number, (end, port) in enumerate(zip(ends, ports, strict=True)):
        # Linux takes the outer tag off for a capture, but nftables sees it.
        tagged = rig.switch_rules(f'iifname "{port}" ether type {{ 0x8100, 0x88a8 }} counter')
        addresses = bytes.fromhex(f"02aa00000009 02aa0000000{number}")
        rest = EXPERIMENTAL + bytes(range(250)) * 5
        end.send(addresses + bytes.fromhex(tags) + rest)
        while not (frame := ends[1 - number].recv(2000)).startswith(addresses):
            pass
        assert frame == addresses + bytes.fromhex(tags)[4:] + rest
        assert tagged.packets() == (1 if tags else 0)


def test_the_switches_follow_a_recovery_without_traffic(make_rig):
    rig = make_rig(N=1, BUMP="true")
    hung, _, spare = rig.lab.nodes()
    flows = rig.flows()
    flows.open(5)
    flows.echo()
    stations = {"inside": mac_of(rig.server), "outside": mac_of(rig.client)}

    def ports():
        return [port_of(rig, bridge, mac) for bridge, mac in stations.items()]

    assert ports() == [f"{hung}.eth0", f"{hung}.eth1"]
    for side in stations:
        rig.wait_counter(spare, f"{side}/gateway.stations")
    rig.signal(hung, signal.SIGSTOP)
    rig.switch_rules('iifname { "client.eth0", "server.eth0" } drop')
    chain.recover(rig.lab, hung=[hung])
    wait_for("the switches", lambda: ports() == [f"{spare}.eth0", f"{spare}.eth1"], detail=ports)


def test_a_node_that_wakes_does_not_bridge_beside_its_replacement(make_rig):
    rig = make_rig(N=1, BUMP="true")
    load = rig.load()
    zombie = rig.replace_paused(load, 0)
    with load.opening():
        rig.signal(zombie, signal.SIGCONT)
        wait_for("the old node to give up", lambda: rig.lab.role(zombie) == "spare")
        load.wait_new_flows()
    rig.finish(load, monitor=0)
