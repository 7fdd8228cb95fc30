"""Packets with full checksums. Comparing one with a translated packet checks every byte."""

import struct

from stock import frames
from stock.frames import address, checksummed, patched

ALICE, BOB, PUBLIC, SERVER = "10.0.0.2", "10.0.0.3", "192.0.2.1", "198.51.100.1"


def _finished(packet, checksum_at):
    segment = packet[20:]
    pseudo_header = packet[12:20] + struct.pack("!HH", packet[9], len(segment))
    return packet[:20] + checksummed(pseudo_header + segment, 12 + checksum_at)[12:]


def udp(source, destination, data=b"hello"):
    packet = frames.udp(source[1], destination[1], data, src=source[0], dst=destination[0])
    return _finished(packet, 6)


def tcp(source, destination, flags=frames.SYN):
    packet = frames.tcp(source[1], destination[1], flags, src=source[0], dst=destination[0])
    return _finished(packet, 16)


def echo(kind, source, destination, identifier, data=b"ping"):
    return frames.icmp(
        kind, 0, struct.pack("!HH", identifier, 1), data, src=source, dst=destination
    )


def unreachable(about, source):
    return frames.icmp_error(3, 3, about, src=source)


def fragments(packet, size):
    def piece(at):
        payload = packet[20 + at : 20 + at + size]
        flags = frames.MORE_FRAGMENTS if 20 + at + size < len(packet) else 0
        header = frames.ip(packet[9], payload, frag=flags | at // 8)[:20]
        return checksummed(patched(header, 10, bytes(2) + packet[12:20]), 10) + payload

    return [piece(at) for at in range(0, len(packet) - 20, size)]


def ipv6():
    return struct.pack("!IHBB", 6 << 28, 8, 17, 64) + address(ALICE) * 8 + bytes(8)
