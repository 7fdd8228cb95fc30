"""CLAIM, on a device that filters by address: a bridge passes up only the frames meant for it."""

import json
import socket

import pytest

from devices import wire
from pawl_lab.waiting import wait_for

VIP = "10.9.0.100"
ECHO_REQUEST = bytes.fromhex("0800 f7ff 0000 0000")


@pytest.fixture
def bridged(middle, west):
    middle.ip("link add br0 type bridge mcast_snooping 0", "link set west master br0")
    middle.ip("link set br0 up")
    wait_for("the bridge", lambda: middle.is_up("br0"))


def addresses(middle):
    entries = json.loads(middle.run("bridge", "-json", "fdb", "show", "dev", "br0"))
    return {entry["mac"] for entry in entries}


def test_a_claimed_address_is_received_until_the_process_dies(bridged, start, middle, west):
    before = addresses(middle)
    node = start(f"""
        ha :: HATCP(DEV br0, VIP {VIP}/24);
        PawlFromDevice(br0, CLAIM ha) -> ha -> PawlToDevice(br0);
    """)
    wait_for("the node to serve", lambda: node.control.read("ha.role") == "primary")
    with west.call(
        lambda: socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
    ) as ping:
        ping.settimeout(wire.TIMEOUT)
        ping.sendto(ECHO_REQUEST, (VIP, 0))
        assert ping.recvfrom(100)[1] == (VIP, 0)
    (neighbour,) = json.loads(west.run("ip", "-json", "neighbour", "show", VIP))
    assert neighbour["lladdr"] in addresses(middle) - before
    node.kill()
    assert neighbour["lladdr"] not in addresses(middle)
