"""Two sites with a router between them, and a replicated end of the WAN accelerator at each."""

import os
from pathlib import Path

from . import LabError, nginx, pair, paths
from .host import Host
from .lab import Lab
from .nodes import make_key
from .settings import Settings
from .transfers import CURL, MIB
from .waiting import wait_for

FAR_VIP = pair.address("far", 100)
SERVER = pair.address("far", 20)
TUNNEL_PORT = 7500
NODES = {"near": ("near1", "near2"), "far": ("far1", "far2")}
NETWORKS = {"near": "data", "far": "far"}
# Other settings go to both ends.
ONLY_AT = {"near": ("VIP", "PORT", "TUNNELS"), "far": ("BACKEND", "MAX_TUNNELS")}


def add_endpoints(lab: Lab) -> Host:
    """Adds the client, the router and the server, and returns the server."""
    lab.add_host("router", pair.host_plan(lab, 254, *NETWORKS.values(), forwarding=True))
    client, server = pair.host_plan(lab, 10, "data"), pair.host_plan(lab, 20, "far")
    client.gateway, server.gateway = pair.address("data", 254), pair.address("far", 254)
    lab.add_host("client", client)
    return lab.add_server("server", server)


def add_nodes(lab: Lab, settings: Settings) -> None:
    """Starts both ends, with near1 and far1 as their primaries."""
    own = {
        "near": {"VIP": f"{pair.VIP}/24", "PORT": "80", "BACKEND": f"{FAR_VIP}:{TUNNEL_PORT}"},
        "far": {"VIP": f"{FAR_VIP}/24", "PORT": str(TUNNEL_PORT), "BACKEND": f"{SERVER}:80"},
    }
    for end, names in ONLY_AT.items():
        own[end] |= settings.take(names)
    key = str(make_key(lab))
    _add_end(lab, "near", (1, 2), {"KEYFILE": key} | own["near"] | settings)
    _add_end(lab, "far", (3, 4), {"KEYFILE": key} | own["far"] | settings)
    lab.publish(service=pair.service(own["near"]))
    for name in lab.nodes():
        lab.start(name, wait=False)
    for end in NODES:
        wait_protected(lab, end)


def wait_protected(lab: Lab, end: str) -> None:
    def roles() -> list[str]:
        return sorted(map(lab.role, NODES[end]))

    wait_for(
        f"the {end} end to be protected",
        lambda: roles() == ["primary", "replica"] and pair.is_protected(lab, primary(lab, end)),
        detail=roles,
    )


def primary(lab: Lab, end: str) -> str:
    """Waits for there to be one."""

    def found() -> list[str]:
        return [name for name in NODES[end] if lab.role(name) == "primary"]

    wait_for(f"a primary at the {end} end", found)
    return found()[0]


def counter(lab: Lab, end: str, name: str) -> int:
    return int(lab.control(primary(lab, end)).read(f"wan.{name}"))


def publish_noise(lab: Lab) -> Path:
    """A file of nginx's that no compressor can shrink."""
    file = nginx.docroot(lab) / "noise"
    file.write_bytes(os.urandom(10 * MIB))
    return file


def fetch_ratio(lab: Lab, file: Path) -> float:
    """Downloads and checks a file. Returns the tunnel's bytes, both ways, for each of its own."""

    def tunnel_bytes() -> int:
        return counter(lab, "near", "bytes_sent") + counter(lab, "near", "bytes_received")

    copy, before = lab.directory / "copy", tunnel_bytes()
    lab.host("client").run(*CURL, "-o", copy, f"http://{lab.plan.facts['service']}/{file.name}")
    if copy.read_bytes() != file.read_bytes():
        raise LabError(f"the copy of {file.name} differs")
    return (tunnel_bytes() - before) / file.stat().st_size


def _add_end(lab: Lab, end: str, numbers: tuple[int, int], settings: dict[str, str]) -> None:
    network = NETWORKS[end]
    syncs = [pair.endpoint(pair.address("sync", number), pair.SYNC_PORT) for number in numbers]
    for index, name in enumerate(NODES[end]):
        plan = pair.host_plan(lab, numbers[index], network, "sync")
        plan.settings = {
            "PIPELINE": str(paths.pipeline(f"hatcp/wan-{end}.click")),
            "DEV": "eth0",
            "GATEWAY": pair.address(network, 254),
            "SYNC": syncs[index],
            "PEER": syncs[1 - index],
            "PRIORITY": str(pair.PRIORITIES[index]),
        }
        lab.add_host(name, plan)
        pair.reconfigure(lab, name, Settings(settings))
