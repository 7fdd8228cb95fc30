"""What the pktgen scripts share. It needs only Python's own library, so copy the directory."""

# The first four bytes of pktgen's payload, which no NAT changes.
MAGIC = 0xBE9BE955
HEADERS = 42


class LoadError(Exception):
    """A failure whose message gives the remedy."""
