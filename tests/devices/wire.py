"""Traffic for the device tests: raw frames, and TCP transfers by Linux's own stack."""

import random
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

TIMEOUT = 20
EAST = "10.9.0.2"
ADDRESSES = bytes.fromhex("020000000002 020000000001")
EXPERIMENTAL_TYPE = b"\x88\xb5"

ETH_P_ALL = 3
UDP_SEGMENT = 103
SOL_PACKET, PACKET_AUXDATA, PACKET_VNET_HDR = 263, 8, 15
TP_STATUS_VLAN_VALID = 0x10


def frame(length=100, tags=b"", seed=0):
    header = ADDRESSES + tags + EXPERIMENTAL_TYPE
    return header + random.Random(seed).randbytes(length - len(header))


def sender(host, device="eth0"):
    raw = host.open_socket(socket.AF_PACKET, socket.SOCK_RAW)
    host.call(lambda: raw.bind((device, 0)))
    return raw


def send(host, frames, device="eth0"):
    with sender(host, device) as raw:
        for data in frames:
            raw.send(data)


def listener(host):
    raw = sender(host)
    raw.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
    raw.settimeout(TIMEOUT)
    host.call(lambda: raw.bind(("eth0", ETH_P_ALL)))
    return raw


def receive(raw):
    """The next frame as it was on the wire, where Linux had not yet taken its tag off."""
    data, ((_, _, side),), _, _ = raw.recvmsg(1 << 16, 64)
    status, *_, tag, tag_type = struct.unpack("IIIHHHH", side)
    if status & TP_STATUS_VLAN_VALID:
        return data[:12] + struct.pack("!HH", tag_type, tag) + data[12:]
    return data


def transfer(client, server, size, address=EAST):
    """Sends `size` bytes each way over one TCP connection, and checks them."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with server.open_socket(family) as door, client.open_socket(family) as near:
        door.bind((address, 0))
        door.listen()
        near.settimeout(TIMEOUT)
        near.connect(door.getsockname())
        with door.accept()[0] as far, ThreadPoolExecutor(1) as thread:
            far.settimeout(TIMEOUT)
            for seed, (source, sink) in enumerate([(near, far), (far, near)]):
                data = random.Random(seed).randbytes(size)
                thread.submit(source.sendall, data)
                with sink.makefile("rb") as stream:
                    intact = stream.read(size) == data
                assert intact


def send_datagrams(west, east, segment_size):
    """Twenty from west to east, in one frame if there is a segment size, and checks them."""
    datagrams = [bytes([number]) * 500 for number in range(20)]
    with (
        west.open_socket(kind=socket.SOCK_DGRAM) as source,
        east.open_socket(kind=socket.SOCK_DGRAM) as sink,
    ):
        sink.bind((EAST, 0))
        sink.settimeout(TIMEOUT)
        # Datagrams that wait for ARP can be overtaken, so get that over with.
        source.sendto(b"first", sink.getsockname())
        assert sink.recv(1 << 16) == b"first"
        source.setsockopt(socket.SOL_UDP, UDP_SEGMENT, segment_size)
        for data in [b"".join(datagrams)] if segment_size else datagrams:
            source.sendto(data, sink.getsockname())
        assert [sink.recv(1 << 16) for _ in datagrams] == datagrams
