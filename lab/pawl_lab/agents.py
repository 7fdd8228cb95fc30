"""What a host's agent says that it runs. The lab asks it directly, so ONOS may be down."""

from dataclasses import dataclass
from pathlib import Path

from .chain_control import read_key
from .chain_control_link import ChainError, Link
from .host import Host

PORT = 7600


@dataclass(frozen=True, order=True)
class Node:
    chain: str
    position: int
    id: str
    pid: int
    socket: Path


def survey(host: Host, agent: str, key: Path) -> list[Node] | None:
    """The live nodes, in order, or None if the agent at this ADDR:PORT does not answer."""
    try:
        with Link(agent, read_key(key), "pawl-agent", open_socket=host.open_socket) as link:
            nodes = link.call("status")["nodes"]
    except ChainError:
        return None
    return sorted(
        Node(node["chain"], node["position"], node["id"], node["pid"], Path(node["socket"]))
        for node in nodes
    )
