"""The host `generator`: a port on each side of a chain, for a load tool to drive.

Its kernel has no address. The tool answers ARP for those that are set aside here.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .chain import BUMP_SERVER, INSIDE, OUTSIDE
from .devices import NO_HARDWARE
from .lab import Lab
from .plan import HostPlan

HOST = "generator"
SOURCE, DESTINATION, BUMP_DESTINATION = "10.77.0.30", "10.79.0.30", "10.77.0.31"
# DPDK's af_packet driver drops what its ring cannot hold, and does not count it.
RING_FRAMES = 8192


@dataclass(frozen=True)
class Port:
    side: str
    device: str
    addr: str
    # The next hop to the other port.
    gateway: str


def add(lab: Lab) -> None:
    """Plugs it into the bridges `inside` and `outside`."""
    lab.add_host(HOST, HostPlan({"inside": "", "outside": ""}).without_ipv6())
    _write_dpdk_config(lab)


def add_on_shared_links(lab: Lab) -> None:
    """Puts it on the client's link and the server's, for a chain with one switch port a side."""
    host = lab.add_host(HOST, HostPlan({}).without_ipv6())
    for owner, port in zip(("client", "server"), ports(lab), strict=True):
        lab.host(owner).ip(
            f"link add link eth0 name generator netns {host.netns} type macvlan mode bridge"
        )
        host.ip(f"link set dev generator name {port.device}", f"link set dev {port.device} up")
    _write_dpdk_config(lab)


def ports(lab: Lab) -> tuple[Port, Port]:
    if lab.address("server") == BUMP_SERVER:
        destination, inside_hop, outside_hop = BUMP_DESTINATION, BUMP_DESTINATION, SOURCE
    else:
        destination, inside_hop, outside_hop = DESTINATION, INSIDE, OUTSIDE
    return (
        Port("inside", "eth0", SOURCE, inside_hop),
        Port("outside", "eth1", destination, outside_hop),
    )


def dpdk_config(lab: Lab) -> Path:
    return lab.directory / "dpdk-conf.lua"


def status(lab: Lab) -> dict[str, Any]:
    """What it adds to the lab's status."""
    if HOST not in lab.plan.hosts:
        return {}
    described = {
        "netns": lab.host(HOST).netns,
        "ports": [asdict(port) for port in ports(lab)],
        "dpdk_config": str(dpdk_config(lab)),
    }
    return {HOST: described}


def _write_dpdk_config(lab: Lab) -> None:
    """With this file MoonGen has the two ports as 0 and 1, and looks at no other device."""
    words = [*NO_HARDWARE, "-m", "256"]
    words += [
        f"--vdev=net_af_packet{number},iface={port.device},qpairs=1,framecnt={RING_FRAMES}"
        for number, port in enumerate(ports(lab))
    ]
    dpdk_config(lab).write_text(
        f"DPDKConfig {{ cli = {{ {', '.join(map(json.dumps, words))} }} }}\n"
    )
