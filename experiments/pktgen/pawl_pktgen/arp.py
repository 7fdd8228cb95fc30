"""ARP requests from an address that the host does not have."""

import socket
import struct
import time
from contextlib import suppress

ARP, IPV4, REQUEST = 0x0806, 0x0800, 1
BROADCAST = b"\xff" * 6
SENDER_MAC, SENDER = slice(22, 28), slice(28, 32)
TRIES, INTERVAL = 10, 0.3


def _open(interface: str) -> socket.socket:
    # With no protocol yet, it hears nothing from other interfaces.
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    link.bind((interface, ARP))
    return link


def _request(mac: str, address: str, target: str) -> bytes:
    own = bytes.fromhex(mac.replace(":", ""))
    header = BROADCAST + own + struct.pack("!HHHBBH", ARP, 1, IPV4, 6, 4, REQUEST)
    return header + own + socket.inet_aton(address) + bytes(6) + socket.inet_aton(target)


def announce(interface: str, mac: str, address: str) -> None:
    """Corrects what the neighbours remember from an earlier run."""
    with _open(interface) as link:
        link.send(_request(mac, address, address))


def resolve(interface: str, mac: str, address: str, target: str) -> str | None:
    with _open(interface) as link:
        for _ in range(TRIES):
            link.send(_request(mac, address, target))
            deadline = time.monotonic() + INTERVAL
            with suppress(TimeoutError):
                while (left := deadline - time.monotonic()) > 0:
                    link.settimeout(left)
                    if (frame := link.recv(64))[SENDER] == socket.inet_aton(target):
                        return frame[SENDER_MAC].hex(":")
    return None
