"""When some of the test's packets were sent, by pktgen's stamp, and when they arrived."""

import math
import socket
import struct
import threading
from array import array
from contextlib import suppress
from typing import Self

from . import HEADERS, MAGIC
from .sender import Load

ETH_P_ALL, SO_ATTACH_FILTER, SO_RCVBUFFORCE, SO_TIMESTAMPNS = 3, 26, 33, 35
# After the magic number: a sequence number, seconds and microseconds.
STAMP = struct.Struct("!4xIII")
TIMESPEC = struct.Struct("@ll")
# Python could not keep up with every packet.
SAMPLES_PER_SECOND = 2000


def _stride(load: Load) -> int:
    """One packet in this many is a sample. It has no factor in common with the number of flows."""
    stride = math.ceil(load.rate / SAMPLES_PER_SECOND)
    while math.gcd(stride, load.flows) > 1:
        stride += 1
    return stride


def _filter(address: str, stride: int) -> "array[int]":
    """Classic BPF: a packet for this address, with the magic number, whose turn it is."""
    load, modulo, equals, finish = 0x20, 0x94, 0x15, 0x06
    program = [
        (load, 0, 0, 30),
        (equals, 0, 6, int.from_bytes(socket.inet_aton(address))),
        (load, 0, 0, HEADERS),
        (equals, 0, 4, MAGIC),
        (load, 0, 0, HEADERS + 4),
        (modulo, 0, 0, stride),
        (equals, 0, 1, 0),
        (finish, 0, 0, HEADERS + STAMP.size),
        (finish, 0, 0, 0),
    ]
    return array("Q", b"".join(struct.pack("@HBBI", *instruction) for instruction in program))


class Sampler:
    """As a context manager, fills `sent` and `arrived`, in nanoseconds of the host's clock."""

    def __init__(self, interface: str, address: str, load: Load, streams: int) -> None:
        self.sent, self.arrived = array("q"), array("q")
        # When the sending began, reckoned from the first sample's sequence number.
        self.start, self._interval = 0, 1e9 * streams / load.rate
        stride = _stride(load)
        self.rate = load.rate / stride
        program = _filter(address, stride)
        self._link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
        pointer, length = program.buffer_info()
        for option, value in (
            (SO_ATTACH_FILTER, struct.pack("@HP", length, pointer)),
            (SO_RCVBUFFORCE, struct.pack("@i", 32 << 20)),
            (SO_TIMESTAMPNS, struct.pack("@i", 1)),
        ):
            self._link.setsockopt(socket.SOL_SOCKET, option, value)
        # Only this protocol is served before nftables takes the packet.
        self._link.bind((interface, ETH_P_ALL))
        self._link.setblocking(False)
        self._done = threading.Event()
        self._reader = threading.Thread(target=self._read)

    def __enter__(self) -> Self:
        self._reader.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._reader.join()
        self._drain()
        self._link.close()

    def _read(self) -> None:
        while not self._done.wait(0.1):
            self._drain()

    def _drain(self) -> None:
        with suppress(BlockingIOError):
            while True:
                frame, ((_, _, stamp),), _, (_, _, kind, *_) = self._link.recvmsg(64, 64)
                if kind == socket.PACKET_OUTGOING or len(frame) < HEADERS + STAMP.size:
                    continue
                sequence, seconds, microseconds = STAMP.unpack_from(frame, HEADERS)
                self.sent.append(seconds * 10**9 + microseconds * 1000)
                self.start = self.start or self.sent[0] - int((sequence - 1) * self._interval)
                seconds, nanoseconds = TIMESPEC.unpack(stamp)
                self.arrived.append(seconds * 10**9 + nanoseconds)
