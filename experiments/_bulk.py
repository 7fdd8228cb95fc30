"""Streams to or from a server that speaks pawl-bulk's protocol."""

from pathlib import Path

from pawl_lab import paths
from pawl_lab.host import Host, Word


def program() -> Path:
    return paths.pawl().with_name("pawl-bulk")


def server_command(port: int) -> tuple[Word, ...]:
    return program(), "role=server", f"port={port}"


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
    timeout = milliseconds / 1000 + 180
    size, seconds = client.run(program(), *words.split(), timeout=timeout).split()
    return int(size), float(seconds)
