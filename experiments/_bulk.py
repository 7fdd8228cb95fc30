"""Streams to or from a server that speaks pawl-bulk's protocol."""

from pawl_lab import paths
from pawl_lab.host import Host


def transfer(
    client: Host,
    to: tuple[str, int],
    direction: str,
    milliseconds: int,
    connections: int = 1,
    mebibytes: int = 1 << 30,
) -> tuple[int, float]:
    """The bytes moved and the seconds taken. The direction is `in` to the server, or `out`."""
    words = f"role=client address={to[0]} port={to[1]} direction={direction}"
    words += f" connections={connections} milliseconds={milliseconds} mebibytes={mebibytes}"
    tool = paths.pawl().with_name("pawl-bulk")
    size, seconds = client.run(tool, *words.split(), timeout=milliseconds / 1000 + 180).split()
    return int(size), float(seconds)
