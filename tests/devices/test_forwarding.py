"""Traffic between two Linux hosts, through PawlFromDevice and PawlToDevice."""

import json
import struct

import pytest

from devices import wire

SIZE = 8 << 20


def frames_received(host):
    (link,) = json.loads(host.run("ip", "-json", "-statistics", "link", "show", "eth0"))
    return link["stats64"]["rx"]["packets"]


def assert_large_frames_crossed(node):
    for source, sink in [("from_west", "to_east"), ("from_east", "to_west")]:
        assert node.count(f"{source}.gso_count") > 0
        assert node.count(f"{sink}.gso_count") > 0
        assert node.count(f"{source}.drops") == node.count(f"{sink}.drops") == 0
        assert node.count(f"{sink}.byte_count") > SIZE
        assert node.count(f"{source}.byte_count") > 1514 * node.count(f"{source}.count")


def test_tcp_crosses_with_default_offloads(forwarder, west, east):
    wire.transfer(west, east, SIZE)
    assert_large_frames_crossed(forwarder)
    assert frames_received(east) < SIZE / 1500


def test_tcp_crosses_over_ipv6(forwarder, west, east):
    for host, address in [(west, "fd09::1"), (east, "fd09::2")]:
        host.sysctl("net.ipv6.conf.eth0.disable_ipv6", 0)
        host.ip(f"address add {address}/64 dev eth0 nodad")
    wire.transfer(west, east, SIZE, "fd09::2")
    assert_large_frames_crossed(forwarder)


def test_linux_finishes_frames_for_a_device_without_offloads(forwarder, middle, west, east):
    middle.run("ethtool", "-K", "east", "tx", "off", "sg", "off", "tso", "off", "gso", "off")
    east.run("ethtool", "-K", "eth0", "rx", "off")
    wire.transfer(west, east, SIZE)
    assert forwarder.count("to_east.gso_count") > 0
    assert frames_received(east) > SIZE / 1500


def test_frames_merged_by_gro_cross(forwarder, middle, west, east):
    west.run("ethtool", "-K", "eth0", "tx", "off", "tso", "off")
    middle.run("ethtool", "-K", "west", "gro", "on")
    wire.transfer(west, east, SIZE)
    assert forwarder.count("from_west.gso_count") > 0
    assert forwarder.count("to_east.drops") == 0


def test_offloads_survive_cloning_and_queueing(start, west, east):
    node = start("""
        from_west :: PawlFromDevice(west) -> tee :: Tee -> Queue -> Unqueue
            -> to_east :: PawlToDevice(east);
        tee[1] -> Discard;
        from_east :: PawlFromDevice(east, BURST 1) -> Strip(14) -> Unstrip(14)
            -> to_west :: PawlToDevice(west);
    """)
    wire.transfer(west, east, SIZE)
    assert_large_frames_crossed(node)


def test_another_thread_may_send_and_free_the_frames(start, west, east):
    pipeline = """
        from_west :: PawlFromDevice(west) -> Queue -> far :: Unqueue
            -> to_east :: PawlToDevice(east);
        from_east :: PawlFromDevice(east) -> to_west :: PawlToDevice(west);
        StaticThreadSched(from_west 0, far 1);
    """
    node = start(pipeline, "-j", "2")
    wire.transfer(west, east, SIZE)
    assert_large_frames_crossed(node)


@pytest.mark.parametrize("segment_size", [0, 500], ids=["plain", "segmented"])
def test_udp_crosses(forwarder, west, east, segment_size):
    wire.send_datagrams(west, east, segment_size)
    forwarder.wait_for("to_east.gso_count", 1 if segment_size else 0)


def test_vlan_tags_are_put_back(start, middle, west, east):
    middle.ip("link set west mtu 9000", "link set east mtu 9000")
    for host in (west, east):
        host.ip("link set eth0 mtu 9000")
    node = start("""
        PawlFromDevice(west) -> kind :: Classifier(12/8100a007, -);
        kind[0] -> vlan7 :: Counter -> out :: PawlToDevice(east);
        kind[1] -> out;
    """)
    tags = ["", "8100a007", "81000000", "88a80064 81000007"]
    with wire.listener(east) as raw:
        for length in (64, 8000):
            for tag in tags:
                sent = wire.frame(length, bytes.fromhex(tag))
                wire.send(west, [sent])
                assert wire.receive(raw) == sent
    assert node.count("vlan7.count") == 2


def test_an_unfinished_checksum_stays_in_place_behind_a_tag(forwarder, middle, west, east):
    middle.run("ethtool", "-K", "east", "tx", "off")
    start = 58
    sent = wire.frame(start, bytes.fromhex("81000007")) + b"\0\0" + b"\x12\x34" * 3
    needs_checksum = struct.pack("BBHHHH", 1, 0, 0, 0, start, 0)
    with wire.sender(west) as source, wire.listener(east) as sink:
        source.setsockopt(wire.SOL_PACKET, wire.PACKET_VNET_HDR, 1)
        source.send(needs_checksum + sent)
        checksum = struct.pack("!H", 0xFFFF - 3 * 0x1234)
        assert wire.receive(sink) == sent[:start] + checksum + sent[start + 2 :]


def test_frames_keep_their_order_and_are_not_read_back(forwarder, west, east):
    frames = [wire.frame(seed=number) for number in range(150)]
    with wire.listener(east) as raw:
        wire.send(west, frames)
        assert [wire.receive(raw) for _ in frames] == frames
    forwarder.wait_for("to_east.byte_count", sum(map(len, frames)))
    assert forwarder.count("from_east.count") == 0
