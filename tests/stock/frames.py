"""Builds packets byte by byte, independently of the elements under test."""

import struct
from ipaddress import IPv4Address

CLIENT, SERVER = "10.0.0.2", "10.0.1.2"
MAC_A, MAC_B, MAC_C = "02:00:00:00:00:0a", "02:00:00:00:00:0b", "02:00:00:00:00:0c"
BROADCAST, NO_MAC = "ff:ff:ff:ff:ff:ff", "00:00:00:00:00:00"
FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
MORE_FRAGMENTS = 0x2000


def address(text):
    return IPv4Address(text).packed


def mac(text):
    return bytes.fromhex(text.replace(":", ""))


def checksummed(data, offset):
    padded = data + bytes(len(data) % 2)
    total = sum(struct.unpack(f"!{len(padded) // 2}H", padded))
    while total > 0xFFFF:
        total = (total & 0xFFFF) + (total >> 16)
    return patched(data, offset, struct.pack("!H", total ^ 0xFFFF))


def patched(data, offset, replacement):
    return data[:offset] + replacement + data[offset + len(replacement) :]


def ether(payload, *, kind=0x0800, src=MAC_A, dst=MAC_B):
    return mac(dst) + mac(src) + struct.pack("!H", kind) + payload


def ip(proto, payload, *, src=CLIENT, dst=SERVER, ttl=64, tos=0, ident=7, frag=0, options=b""):
    size = 20 + len(options)
    fixed = struct.pack(
        "!BBHHHBBH", 0x40 + size // 4, tos, size + len(payload), ident, frag, ttl, proto, 0
    )
    return checksummed(fixed + address(src) + address(dst) + options, 10) + payload


def tcp(sport=1234, dport=80, flags=ACK, data=b"", *, window=512, **header):
    segment = struct.pack("!HHIIBBHHH", sport, dport, 1000, 2000, 0x50, flags, window, 0, 0)
    return ip(6, segment + data, **header)


def udp(sport=1234, dport=53, data=b"", **header):
    return ip(17, struct.pack("!HHHH", sport, dport, 8 + len(data), 0) + data, **header)


def icmp(kind=8, code=0, rest=b"\0\1\0\2", data=b"", **header):
    return ip(1, checksummed(bytes([kind, code, 0, 0]) + rest + data, 2), **header)


def icmp_error(kind, code, about, *, src, ident=1, rest=bytes(4), ttl=200, **header):
    dst = str(IPv4Address(about[12:16]))
    return icmp(kind, code, rest, about, src=src, dst=dst, ttl=ttl, ident=ident, **header)


def arp(operation, sender_mac, sender, target_mac, target, dst):
    body = struct.pack("!HHBBH", 1, 0x0800, 6, 4, operation)
    body += mac(sender_mac) + address(sender) + mac(target_mac) + address(target)
    return ether(body, kind=0x0806, src=sender_mac, dst=dst)


def who_has(target, sender, sender_mac, dst=BROADCAST):
    return arp(1, sender_mac, sender, NO_MAC, target, dst)


def is_at(sender, sender_mac, target, target_mac):
    return arp(2, sender_mac, sender, target_mac, target, target_mac)
