"""PawlVLAN, between a tagged link in the west and a plain one in the east."""

import struct

import pytest

from devices import wire

OWN = bytes.fromhex("81000007")


@pytest.fixture
def node(start, west, east):
    return start("""
        PawlFromDevice(west) -> vlan :: PawlVLAN(7) -> PawlToDevice(east);
        PawlFromDevice(east) -> [1] vlan [1] -> PawlToDevice(west);
        vlan [2] -> others :: Counter -> Discard;
    """)


def without_tag(frame):
    return frame[:12] + frame[16:]


def test_only_its_own_outer_tag_is_taken_off(node, west, east):
    foreign = ["", "81000000", "81000008", "81000107", "88a80007", "81000008 81000007"]
    own = ["81000007", "8100e007", "81000007 81000009"]
    with wire.listener(east) as sink:
        frames = [wire.frame(tags=bytes.fromhex(tags)) for tags in foreign + own]
        wire.send(west, frames)
        for frame in frames[len(foreign) :]:
            assert wire.receive(sink) == without_tag(frame)
    node.wait_for("others.count", len(foreign))


def test_every_frame_gets_the_tag(node, west, east):
    with wire.listener(west) as sink:
        for frame in (wire.frame(60), wire.frame(1514), wire.frame(tags=OWN)):
            wire.send(east, [frame])
            assert wire.receive(sink) == frame[:12] + OWN + frame[12:]


@pytest.mark.parametrize("tagging", [True, False])
def test_an_unfinished_checksum_moves_with_the_payload(node, middle, west, east, tagging):
    source, sink = (east, west) if tagging else (west, east)
    middle.run("ethtool", "-K", sink.name, "tx", "off")
    tagged = wire.frame(58, OWN)
    sent, received = (without_tag(tagged), tagged) if tagging else (tagged, without_tag(tagged))
    needs_checksum = struct.pack("BBHHHH", 1, 0, 0, 0, len(sent), 0)
    words = b"\x12\x34" * 3
    with wire.sender(source) as sender, wire.listener(sink) as listener:
        sender.setsockopt(wire.SOL_PACKET, wire.PACKET_VNET_HDR, 1)
        sender.send(needs_checksum + sent + b"\0\0" + words)
        assert wire.receive(listener) == received + struct.pack("!H", 0xFFFF - 3 * 0x1234) + words


def test_a_runt_is_dropped_and_counted(start):
    node = start("""
        InfiniteSource(DATA "thirteen byte", LIMIT 1) => [0] t :: Tee(2) [0, 1]
            => [0, 1] vlan :: PawlVLAN(7) [0, 1] => Discard, Discard;
        vlan [2] -> others :: Counter -> Discard;
    """)
    node.wait_for("vlan.drops", 1)
    node.wait_for("others.count", 1)


@pytest.mark.parametrize("vlan", [0, 4095])
def test_reserved_ids_are_refused(pawl, vlan):
    done = pawl.run("--check", "-e", f"Idle, Idle => PawlVLAN({vlan}) => Discard, Discard")
    assert "ID must be from 1 to 4094" in done.stderr
