"""The control protocol's openings and frames, for either end. docs/chain-control.md has them."""

import hmac
import os
import struct

MAGIC = b"PAWL-FTC"
VERSION = 1
NO_SUITE, HMAC_SUITE = 0, 1
OPENING_SIZE = 32
LENGTH = struct.Struct("!I")
TAG_SIZE = 32
LONGEST_MESSAGE = 65536
DENIAL = 0xFFFFFFFF
CLIENT, SERVER = 0, 1
SIGN_OF_LIFE = "working"


def greeting(suite: int) -> bytes:
    return MAGIC + bytes([VERSION, suite])


def fresh_opening(suite: int) -> bytes:
    return greeting(suite) + os.urandom(OPENING_SIZE - len(greeting(suite)))


class Session:
    """One end of a connection in suite 1. `end` is CLIENT or SERVER."""

    def __init__(self, key: bytes, servers_opening: bytes, clients_opening: bytes, end: int):
        self._key = hmac.digest(key, servers_opening + clients_opening, "sha256")
        self._end = end
        self._frames = [0, 0]  # By sender.

    def seal(self, body: bytes) -> bytes:
        """The next frame to send."""
        return LENGTH.pack(len(body)) + body + self._next_tag(self._end, body)

    def unseal(self, frame: bytes) -> bytes | None:
        """The body of the next frame, given without its length. None if its tag is wrong."""
        body, tag = frame[:-TAG_SIZE], frame[-TAG_SIZE:]
        return body if hmac.compare_digest(tag, self._next_tag(1 - self._end, body)) else None

    def _next_tag(self, sender: int, body: bytes) -> bytes:
        place = struct.pack("!IQ", sender, self._frames[sender])
        self._frames[sender] += 1
        return hmac.digest(self._key, place + body, "sha256")
