"""Bad packets are dropped and counted. Bad parameters stop a node, with the place and the cause."""

import json
import random
import re
import socket
import struct

import pytest

from failover.network_tools import refusal
from failover.rig import FEW
from pawl_lab import pair
from pawl_lab.waiting import wait_for

CLIENT = "10.77.0.10"
SYN = 0x02
PLACE = r"proxy\.click:\d+"


def checksum(data):
    return struct.pack("!H", -int.from_bytes(data) % 0xFFFF)


def ipv4(payload, first_byte=0x45, length=None):
    length = 20 + len(payload) if length is None else length
    start = struct.pack("!BBHIBB", first_byte, 0, length, 0, 64, socket.IPPROTO_TCP)
    addresses = socket.inet_aton(CLIENT) + socket.inet_aton(pair.VIP)
    return start + checksum(start + addresses) + addresses + payload


def tcp_syn(words=5):
    start = struct.pack("!HHIIBBH", 5555, 80, 1, 0, words << 4, SYN, 1000)
    pseudo = socket.inet_aton(CLIENT) + socket.inet_aton(pair.VIP) + struct.pack("!HH", 6, 20)
    return start + checksum(pseudo + start) + bytes(2)


def flip(data, index):
    return data[:index] + bytes([data[index] ^ 1]) + data[index + 1 :]


MALFORMED = {
    "IP header cut short": ipv4(b"")[:12],
    "IP header length under 20": ipv4(tcp_syn(), first_byte=0x43),
    "IP header longer than the packet": ipv4(tcp_syn(), first_byte=0x4F),
    "IP version 5": ipv4(tcp_syn(), first_byte=0x55),
    "IP length beyond the frame": ipv4(tcp_syn(), length=1400),
    "IP length under the header's": ipv4(tcp_syn(), length=10),
    "TCP header cut short": ipv4(tcp_syn()[:10]),
    "TCP data offset under 5": ipv4(tcp_syn(words=2)),
    "TCP data offset beyond the packet": ipv4(tcp_syn(words=15)),
}
CORRUPT = {
    "IP checksum": flip(ipv4(tcp_syn()), 10),
    "TCP checksum": ipv4(flip(tcp_syn(), 16)),
}


def test_malformed_frames(rig):
    traffic = rig.idle_traffic()
    (neighbour,) = json.loads(rig.client.run("ip", "-json", "neighbour", "show", pair.VIP))
    destination = ("eth0", 0x0800, 0, 0, bytes.fromhex(neighbour["lladdr"].replace(":", "")))

    def dropped():
        return rig.counter("malformed_frames") + rig.counter("bad_checksums")

    assert dropped() == 0
    with rig.client.open_socket(socket.AF_PACKET, socket.SOCK_DGRAM) as wire:
        for total, (name, packet) in enumerate((MALFORMED | CORRUPT).items(), 1):
            wire.sendto(packet, destination)
            wait_for(f"'{name}' to be counted", lambda total=total: dropped() == total, 10, dropped)
        assert rig.counter("malformed_frames") > 0
        assert rig.counter("bad_checksums") > 0
        assert "SYN_RECEIVED" not in rig.states()
        rig.power_off_primary()
        rig.finish(traffic)
        # The packet that all of those were made from is good, and is answered.
        answers = rig.count("tcp dport 5555")
        wire.sendto(ipv4(tcp_syn()), destination)
        wait_for("a SYN-ACK", answers.packets)


def test_noise_on_the_sync_port(make_rig):
    rig = make_rig(NODES=1)
    traffic = rig.idle_traffic()
    noise = random.Random(1)
    with rig.lab.host("node2").open_socket(kind=socket.SOCK_DGRAM) as peer:
        peer.bind(("10.78.0.2", pair.SYNC_PORT))
        sizes = (1, 8, 31, 64, 200, 1400, 9000)
        for size in sizes:
            peer.sendto(noise.randbytes(size), ("10.78.0.1", pair.SYNC_PORT))
    wait_for("the noise to be counted", lambda: rig.counter("sync_rejected") == len(sizes))
    rig.lab.start("node2")
    rig.power_off_primary()
    rig.finish(traffic)


def test_peer_with_the_wrong_key(make_rig):
    rig = make_rig(NODES=1)
    traffic = rig.steady_traffic()
    epoch = rig.read("epoch")
    (rig.lab.directory / "key").write_text("ab" * 32)
    rig.lab.start("node2", wait=False)
    for node in rig.lab.nodes():
        wait_for(f"{node} to reject", lambda node=node: rig.counter("sync_rejected", node) >= 20)
        rig.wait_logged(node, "another key")
    rig.wait_logged("node2", "another host answers")
    assert rig.read("role", "node2") == "joining"
    assert [rig.read(name) for name in ("role", "protected", "epoch")] == [
        "primary",
        "false",
        epoch,
    ]
    rig.finish(traffic, FEW)


@pytest.mark.parametrize(
    ("setting", "element", "cause"),
    [
        ("DEV=absent0", "HATCP|PawlFromDevice", "absent0"),
        ("KEYFILE=/nonexistent/key", "HATCP", "/nonexistent/key.*No such file"),
        ("KEYFILE=/dev/null", "HATCP", "64 hex"),
        ("VIP=10.77.0.300/24", "HATCP", "VIP"),
        ("SYNC=10.78.0.9:7400", "HATCP", "SYNC|10.78.0.9"),
        ("PORT=70000", "TCPProxy", "PORT"),
        ("BACKEND=10.77.0.1:80", "TCPProxy", "10.77.0.1.*(own|itself|this (node|host))"),
        ("BACKEND=127.0.0.1:80", "TCPProxy", "127.0.0.1.*(own|itself|this (node|host))"),
        (f"BACKEND={pair.VIP}:80", "TCPProxy", f"{pair.VIP}.*(own|itself|this (node|host))"),
    ],
)
def test_bad_parameter(make_rig, setting, element, cause):
    name, value = setting.split("=")
    message = refusal(make_rig(NODES=0, **{name: value}))
    assert re.search(PLACE, message)
    assert re.search(element, message)
    assert re.search(cause, message)


def test_missing_privilege(make_rig):
    message = refusal(make_rig(NODES=0), "setpriv", "--bounding-set=-net_raw,-net_admin")
    assert re.search(PLACE, message)
    assert re.search("HATCP|Pawl(From|To)Device", message)
    assert re.search("CAP_NET_RAW|root", message)
